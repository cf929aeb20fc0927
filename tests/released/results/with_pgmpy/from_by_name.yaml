format: 1
class: rain
observed: [umbrella]
discrete:
  rain: ['0', '1']
  umbrella: ['0', '1']
continuous: []
initial:
  rain:
  - probabilities: [0.6, 0.4]
  umbrella:
  - given: {rain: '0'}
    probabilities: [0.8, 0.2]
  - given: {rain: '1'}
    probabilities: [0.1, 0.9]
transition:
  rain:
  - given: {'rain[t-1]': '0'}
    probabilities: [0.7, 0.3]
  - given: {'rain[t-1]': '1'}
    probabilities: [0.2, 0.8]
  umbrella:
  - given: {rain: '0'}
    probabilities: [0.8, 0.2]
  - given: {rain: '1'}
    probabilities: [0.1, 0.9]
