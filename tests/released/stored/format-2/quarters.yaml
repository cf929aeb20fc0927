format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: months, origin: '1975-04-01', step: 3}
  trend: {heat: 0.032180493796793205, load: -0.021051258817885252}
  waves:
  - period: 4
    cosine: {heat: 1.1409224015071433, load: -0.002534735870202386}
    sine: {heat: -1.7319843393517889, load: 3.082799305747747}
initial:
  heat:
  - {intercept: -0.2868800469622826, variance: 1.2878121835124028}
  load:
  - {intercept: 0.10771021787953118, variance: 2.393416951488479}
transition:
  heat:
  - intercept: -0.12326168896990483
    weights: {'heat[t-1]': 0.5805089361905098}
    variance: 0.8620009318738207
  load:
  - intercept: 0.32573045987235855
    weights: {'heat[t-1]': 0.83796304761234, 'load[t-1]': 0.22918113600398532}
    variance: 1.1053309756570509
