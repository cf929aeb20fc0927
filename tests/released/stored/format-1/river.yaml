format: 1
observed: [factor_1, level, 'level[t-2]', rain, timestamp]
discrete: {}
continuous: [factor_1, level, 'level[t-2]', rain, timestamp]
initial:
  factor_1:
  - intercept: 0.00014147106580204844
    weights: {'level[t-2]': 0.9004613100059852, timestamp: -0.7990570498155204}
    variance: 1.0250084468538145
  level:
  - {intercept: 8.333333333331028e-05, variance: 1.0086882282913165}
  level[t-2]:
  - {intercept: 8.333333333333456e-05, variance: 1.0077773039215687}
  rain:
  - {intercept: -0.0005000000000000282, variance: 1.0077963865546218}
  timestamp:
  - {intercept: 0.0001666666666666778, variance: 1.0092083753501397}
transition:
  factor_1:
  - intercept: 0.0017136086011183963
    weights: {'level[t-2]': 0.8251537608140457, timestamp: -0.8487619002798836}
    variance: 0.9939860338770389
  level:
  - intercept: 0.008846786613528737
    weights: {'rain[t-1]': 0.8197521901778719}
    variance: 0.9978008182571062
  level[t-2]:
  - intercept: -0.005558308878633003
    weights: {'level[t-2][t-1]': 0.6615517132124115}
    variance: 1.0028885035048338
  rain:
  - intercept: 0.143466498477349
    weights: {'rain[t-1]': 0.5665737929906589}
    variance: 0.9843375465249015
  timestamp:
  - intercept: -0.006431030550910571
    weights: {'level[t-1]': -0.7937348608512103}
    variance: 1.0052034772847998
