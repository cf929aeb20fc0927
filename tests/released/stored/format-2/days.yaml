format: 2
observed: [price, sales]
discrete: {}
continuous: [level, price, sales]
baseline:
  timeline: {unit: days, origin: '2024-01-01', step: 1}
  trend: {sales: 0.02}
  waves:
  - period: 7
    cosine: {sales: 1.5}
    sine: {sales: -0.4}
initial:
  level:
  - {intercept: 20.0, variance: 9.0}
  price:
  - {intercept: 5.0, variance: 1.0}
  sales:
  - intercept: -4.0
    weights: {level: 1.0}
    variance: 2.0
transition:
  level:
  - intercept: 0.0
    weights: {'level[t-1]': 1.0}
    variance: 0.0
  price:
  - intercept: 1.0
    weights: {'price[t-1]': 0.8}
    variance: 0.4
  sales:
  - intercept: 0.0
    weights: {level: 1.0, 'price[t-3]': -0.8}
    variance: 1.0
