format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: weeks, origin: '2020-01-06', step: 1}
  trend: {heat: 0.034250060652868404, load: -0.015557269422773084}
  waves:
  - period: 52.18
    cosine: {heat: 1.2765717435782478, load: -0.12933794774560875}
    sine: {heat: -1.3564576472741845, load: 3.4048069935867415}
initial:
  heat:
  - {intercept: -0.5978235067193889, variance: 1.4217884174919615}
  load:
  - {intercept: -0.5704941147373492, variance: 2.332588527569811}
transition:
  heat:
  - intercept: -0.22167913574098705
    weights: {'heat[t-1]': 0.624760048258331}
    variance: 0.8731630663524844
  load:
  - intercept: -0.050877612382507584
    weights: {'heat[t-1]': 0.8774111157607126}
    variance: 1.253304613418749
