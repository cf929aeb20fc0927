format: 1
class: state
observed: [flow, heat, vibration]
discrete:
  state: [fine, worn]
continuous: [flow, heat, vibration]
initial:
  state:
  - probabilities: [0.6666666666666666, 0.3333333333333333]
  flow:
  - {intercept: -0.030599999999999995, variance: 2.689059789473684}
  heat:
  - {intercept: 0.044624999999999984, variance: 1.7332133928571425}
  vibration:
  - given: {state: fine}
    intercept: 0.0860000000000003
    variance: 1.0139401997487378
  - given: {state: worn}
    intercept: 12.08505
    variance: 1.0139401997487378
transition:
  state:
  - given: {'state[t-1]': fine}
    probabilities: [0.9477611940298507, 0.05223880597014925]
  - given: {'state[t-1]': worn}
    probabilities: [0.0475, 0.9525]
  flow:
  - intercept: -0.07808462712496964
    weights: {'heat[t-1]': 0.997659588511264}
    variance: 0.9717967741496376
  heat:
  - intercept: 0.009968811394993674
    weights: {'heat[t-1]': 0.6694414948887584}
    variance: 0.959156374092533
  vibration:
  - given: {state: fine}
    intercept: 0.08723618090452234
    variance: 1.0163410060440696
  - given: {state: worn}
    intercept: 12.08505
    variance: 1.0163410060440696
