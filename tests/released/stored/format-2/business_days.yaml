format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: business days, origin: '2023-01-02', step: 1}
  trend: {heat: 0.033833732045163656, load: -0.014595652298085971}
  waves:
  - period: 5
    cosine: {heat: 0.9730469906808052, load: 0.10957308168402517}
    sine: {heat: -1.6470130207654463, load: 2.774043551758438}
initial:
  heat:
  - {intercept: -0.17843635131580662, variance: 1.4735950489060252}
  load:
  - {intercept: -0.29157192770367735, variance: 2.8564101343194714}
transition:
  heat:
  - intercept: -0.08219825537675911
    weights: {'heat[t-1]': 0.5907798409460826}
    variance: 0.9642096777676248
  load:
  - intercept: -0.07102245596948381
    weights: {'heat[t-1]': 0.8998024167329749, 'load[t-1]': 0.25297961489279475}
    variance: 1.0343097258163194
