format: 2
class: valve
observed: [flow]
discrete:
  valve: ['0', 'no']
continuous: [flow]
initial:
  valve:
  - probabilities: [0.7, 0.3]
  flow:
  - {intercept: 1.0, variance: 2.0}
transition:
  valve:
  - given: {'valve[t-1]': '0', 'valve[t-2]': '0'}
    probabilities: [0.8, 0.2]
  - given: {'valve[t-1]': '0', 'valve[t-2]': 'no'}
    probabilities: [0.55, 0.45]
  - given: {'valve[t-1]': 'no', 'valve[t-2]': '0'}
    probabilities: [0.35, 0.65]
  - given: {'valve[t-1]': 'no', 'valve[t-2]': 'no'}
    probabilities: [0.1, 0.9]
  flow:
  - given: {'valve[t-3]': '0'}
    intercept: 2.0
    weights: {'flow[t-2]': 0.4}
    variance: 0.5
  - given: {'valve[t-3]': 'no'}
    intercept: -1.0
    weights: {'flow[t-2]': 0.0}
    variance: 1.5
