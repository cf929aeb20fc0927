format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: rows}
  trend: {heat: 0.022882530038528366, load: -0.026961560529211115}
  waves:
  - period: 5
    cosine: {heat: 1.1036937403395253, load: 0.057802806314516224}
    sine: {heat: -1.7774522111569997, load: 2.8798957503878375}
initial:
  heat:
  - {intercept: 0.3293164074449467, variance: 1.132990183093828}
  load:
  - {intercept: 0.34321865940145097, variance: 2.2824085701187213}
transition:
  heat:
  - intercept: 0.13875574421419698
    weights: {'heat[t-1]': 0.6338503878682004}
    variance: 0.7053512890064612
  load:
  - intercept: -0.029156752616959287
    weights: {'heat[t-1]': 0.8518886624533589, 'load[t-1]': 0.3121611040183523}
    variance: 0.9676202879327436
