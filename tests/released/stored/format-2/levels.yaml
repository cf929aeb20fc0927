format: 2
observed: [price, sales]
discrete: {}
continuous: [price, sales, level_price, level_sales]
initial:
  price:
  - intercept: -1.7918596318991913
    weights: {level_price: 1.648558059312038}
    variance: 1.1102899198435596
  sales:
  - intercept: 0.29419816893093775
    weights: {level_sales: 0.5365071036853764}
    variance: 10.324324979765244
  level_price:
  - {intercept: 0.0, variance: 10.17422363275993}
  level_sales:
  - {intercept: 0.0, variance: 31.944327721571167}
transition:
  price:
  - intercept: -1.0086039156780144
    weights: {'price[t-1]': 0.39340929222880294, level_price: 1.0}
    variance: 0.9695940363919396
  sales:
  - intercept: -0.9724454623931624
    weights: {'price[t-1]': -0.786104770775545, 'sales[t-1]': 0.30776897979215023,
      level_sales: 1.0}
    variance: 0.9336973214460325
  level_price:
  - intercept: 0.0
    weights: {'level_price[t-1]': 1.0}
    variance: 0.0
  level_sales:
  - intercept: 0.0
    weights: {'level_sales[t-1]': 1.0}
    variance: 0.0
