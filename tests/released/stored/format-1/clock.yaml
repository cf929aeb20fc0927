format: 1
class: pace
observed: [timestamp, level]
discrete:
  pace: [fast, slow]
continuous: [timestamp, level]
initial:
  pace:
  - probabilities: [0.6, 0.4]
  timestamp:
  - {intercept: 1700000000.0, variance: 100000000.0}
  level:
  - given: {pace: fast}
    intercept: 0.0
    variance: 1.0
  - given: {pace: slow}
    intercept: 1.3
    variance: 1.2
transition:
  pace:
  - given: {'pace[t-1]': fast}
    probabilities: [0.8, 0.2]
  - given: {'pace[t-1]': slow}
    probabilities: [0.3, 0.7]
  timestamp:
  - given: {pace: fast}
    intercept: 3000.0
    weights: {'timestamp[t-1]': 1.0}
    variance: 640000.0
  - given: {pace: slow}
    intercept: 4500.0
    weights: {'timestamp[t-1]': 1.0}
    variance: 810000.0
  level:
  - given: {pace: fast}
    intercept: 0.0
    variance: 1.0
  - given: {pace: slow}
    intercept: 1.3
    variance: 1.2
