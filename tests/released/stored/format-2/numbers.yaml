format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: numbers, origin: 1990.5, step: 0.25}
  trend: {heat: 0.03697684186359007, load: -0.011906417479209912}
  waves:
  - period: 4
    cosine: {heat: 1.1604586879164343, load: 0.06623345139272378}
    sine: {heat: -1.8133953031041712, load: 3.1559427312781496}
initial:
  heat:
  - {intercept: -0.49789711333127273, variance: 1.6267761609907274}
  load:
  - {intercept: -0.5148572656276885, variance: 2.310801072450401}
transition:
  heat:
  - intercept: -0.21052996857008505
    weights: {'heat[t-1]': 0.5748287227713746}
    variance: 1.0996500696097862
  load:
  - intercept: -0.0005514298562966508
    weights: {'heat[t-1]': 0.7713930257084889, 'load[t-1]': 0.2627487141606847}
    variance: 0.8679668634631887
