format: 2
class: regime
observed: [load, noise]
discrete:
  regime: ['1', '2']
continuous: [load, noise]
baseline:
  timeline: {unit: numbers, origin: 0, step: 1}
  trend: {load: 0.0007829772287150873, noise: 0.011724983066012308}
initial:
  regime:
  - probabilities: [0.6815745794251146, 0.31842542057488543]
  load:
  - given: {regime: '1'}
    intercept: -0.10060082662072345
    variance: 1.3658869472740498
  - given: {regime: '2'}
    intercept: 3.089809726473454
    variance: 1.3658869472740498
  noise:
  - given: {regime: '1'}
    intercept: -0.021595684159104955
    variance: 2.416660107892874
  - given: {regime: '2'}
    intercept: 5.709636388578709
    variance: 5.692504547373316
transition:
  regime:
  - given: {'regime[t-1]': '1'}
    probabilities: [0.9411738777456428, 0.05882612225435716]
  - given: {'regime[t-1]': '2'}
    probabilities: [0.06381191525616405, 0.936188084743836]
  load:
  - given: {regime: '1'}
    intercept: -0.1364899142482573
    weights: {'load[t-1]': 0.4575315585918323}
    variance: 0.9664235671363647
  - given: {regime: '2'}
    intercept: 1.7660596788828653
    weights: {'load[t-1]': 0.4575315585918323}
    variance: 0.9664235671363647
  noise:
  - given: {regime: '1'}
    intercept: -0.2797242320465183
    weights: {'load[t-2]': 0.7486867826490057, 'noise[t-1]': 0.1457835732764832, load: -0.6376899372577841}
    variance: 1.021548213332559
  - given: {regime: '2'}
    intercept: 0.19877419657560047
    weights: {'load[t-2]': 0.7031688395940994, 'noise[t-1]': 0.20449336368228632,
      load: 0.8057095225204219}
    variance: 0.9935488015356563
