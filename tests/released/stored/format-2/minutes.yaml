format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: minutes, origin: '2024-03-01 08:00:00', step: 15}
  trend: {heat: 0.03192800874805748, load: -0.019499842992918383}
  waves:
  - period: 8
    cosine: {heat: 1.3213810938338004, load: -0.13958394740207833}
    sine: {heat: -1.4733423572481625, load: 3.4175453645483302}
  - period: 2.6666666666666665
    cosine: {heat: 0.025005926160246657, load: 0.25590411574539446}
    sine: {heat: -0.11218861053657819, load: 0.20151566284277578}
initial:
  heat:
  - {intercept: -0.15722093105041787, variance: 1.4338980318688992}
  load:
  - {intercept: -0.07734442361108916, variance: 2.466812431541393}
transition:
  heat:
  - intercept: -0.06835390911316798
    weights: {'heat[t-1]': 0.5878625951106959}
    variance: 0.9490266843893151
  load:
  - intercept: 0.06995280445975552
    weights: {'heat[t-1]': 0.7769826087766026, 'load[t-1]': 0.32722706157483616}
    variance: 1.0143684512276396
