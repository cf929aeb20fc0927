format: 2
observed: [rain, river]
discrete: {}
continuous: [rain, river]
initial:
  rain:
  - {intercept: -0.07464326634234476, variance: 1.306381425520176}
  river:
  - {intercept: -0.18620117974499095, variance: 3.7715561189606386}
transition:
  rain:
  - intercept: -0.0330939885841793
    weights: {'rain[t-1]': 0.47783933344561524}
    variance: 1.0117905453669098
  river:
  - intercept: -0.01802567427426756
    weights: {'rain[t-24]': 0.8569113685364932, 'rain[t-2]': 0.7555251050370078, 'river[t-1]': 0.3172455181163705}
    variance: 1.0008335991886028
