format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: months, origin: '2005-01-01', step: 1}
  trend: {heat: 0.027597932992850717, load: -0.023361489207128286}
  waves:
  - period: 12
    cosine: {heat: 0.9880826893200616, load: -0.2755039862709843}
    sine: {heat: -1.5650009608391164, load: 2.933099739318272}
initial:
  heat:
  - {intercept: 0.4218839072119815, variance: 1.572275792774836}
  load:
  - {intercept: 0.5114467523469259, variance: 2.492588181650609}
transition:
  heat:
  - intercept: 0.18615717410545526
    weights: {'heat[t-1]': 0.5581028697319595}
    variance: 1.0947493151266123
  load:
  - intercept: 0.005361841258354335
    weights: {'heat[t-1]': 0.7418207232259395, 'load[t-1]': 0.3808287935736219}
    variance: 0.8004436547040651
