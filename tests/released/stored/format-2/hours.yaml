format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: hours, origin: '2024-02-25 06:00:00', step: 1}
  trend: {heat: 0.032723082276126664, load: -0.018017750008859554}
  waves:
  - period: 24
    cosine: {heat: 1.12211253365746, load: 0.10562486059349162}
    sine: {heat: -1.6256186711163616, load: 3.183955458876721}
  - period: 2.6666666666666665
    cosine: {heat: 0.1194146981653211, load: -0.0212233908298066}
    sine: {heat: 0.20738393181388598, load: -0.17236919616384644}
initial:
  heat:
  - {intercept: -0.4708167609645018, variance: 1.5214639535198131}
  load:
  - {intercept: -0.5793102184841006, variance: 2.5378528727547502}
transition:
  heat:
  - intercept: -0.16589858492730175
    weights: {'heat[t-1]': 0.6523276385482053}
    variance: 0.8765588477381329
  load:
  - intercept: -0.011208425530592658
    weights: {'heat[t-1]': 0.811142416314555, 'load[t-1]': 0.2977850251585264}
    variance: 0.9268760194126916
