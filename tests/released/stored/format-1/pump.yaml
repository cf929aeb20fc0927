format: 1
class: state
observed: [lamp, level, 'level[t-2]', timestamp]
discrete:
  state: [fine, worn]
  load: [low, high]
  lamp: ['off', 'on', broken]
continuous: [factor_1, level, 'level[t-2]', timestamp]
initial:
  state:
  - probabilities: [0.75, 0.25]
  load:
  - probabilities: [0.7, 0.3]
  lamp:
  - given: {state: fine}
    probabilities: [0.8, 0.2, 0.0]
  - given: {state: worn}
    probabilities: [0.35, 0.65, 0.0]
  factor_1:
  - given: {state: fine}
    intercept: 0.0
    variance: 1.0
  - given: {state: worn}
    intercept: 1.5
    variance: 1.4
  level:
  - intercept: 0.2
    weights: {factor_1: 0.9}
    variance: 1.0
  level[t-2]:
  - intercept: 0.5
    weights: {level: -0.4, factor_1: 0.3}
    variance: 1.3
  timestamp:
  - given: {load: low}
    intercept: 2.0
    weights: {'level[t-2]': 0.6}
    variance: 1.1
  - given: {load: high}
    intercept: 3.5
    weights: {'level[t-2]': 0.2}
    variance: 1.6
transition:
  state:
  - given: {'state[t-1]': fine}
    probabilities: [0.8, 0.2]
  - given: {'state[t-1]': worn}
    probabilities: [0.13, 0.87]
  load:
  - probabilities: [0.7, 0.3]
  lamp:
  - given: {state: fine}
    probabilities: [0.8, 0.2, 0.0]
  - given: {state: worn}
    probabilities: [0.35, 0.65, 0.0]
  factor_1:
  - given: {state: fine}
    intercept: 0.0
    weights: {'factor_1[t-1]': 0.6}
    variance: 0.6
  - given: {state: worn}
    intercept: 1.2
    weights: {'factor_1[t-1]': 0.4}
    variance: 0.9
  level:
  - intercept: 0.2
    weights: {factor_1: 0.9, 'level[t-1]': 0.3, 'level[t-2][t-1]': 0.2}
    variance: 0.8
  level[t-2]:
  - intercept: 0.5
    weights: {level: -0.4, factor_1: 0.3}
    variance: 1.3
  timestamp:
  - given: {load: low}
    intercept: 2.0
    weights: {'level[t-2]': 0.6}
    variance: 1.1
  - given: {load: high}
    intercept: 3.5
    weights: {'level[t-2]': 0.2}
    variance: 1.6
