format: 2
observed: [heat, load]
discrete: {}
continuous: [heat, load]
baseline:
  timeline: {unit: seconds, origin: '2024-03-01 23:58:00', step: 10}
  trend: {heat: 0.02854856861691978, load: -0.025178379460183965}
  waves:
  - period: 6
    cosine: {heat: 1.4193229045546136, load: 0.027620892385489818}
    sine: {heat: -1.7260565740785656, load: 3.4307502494489786}
initial:
  heat:
  - {intercept: -0.17505156747985465, variance: 1.5173580060309426}
  load:
  - {intercept: -0.005173664321007587, variance: 2.3435741129873873}
transition:
  heat:
  - intercept: -0.09201350966194087
    weights: {'heat[t-1]': 0.524444006211742}
    variance: 1.112406242948059
  load:
  - intercept: 0.12638259923103723
    weights: {'heat[t-1]': 0.7942399158981788, 'load[t-1]': 0.2371178869682174}
    variance: 1.0293909983870129
