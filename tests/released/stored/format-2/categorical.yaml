format: 2
observed: [late, sky, speed]
discrete:
  late: ['no', 'yes']
  sky: [clear, rain, snow]
continuous: [speed]
initial:
  late:
  - probabilities: [0.6016661046649825, 0.3983338953350175]
  sky:
  - probabilities: [0.31166684602500533, 0.36833304360063246, 0.32000011037436227]
  speed:
  - {intercept: -3.8448835372924166, variance: 6.1765879177029195}
transition:
  late:
  - given: {'sky[t-2]': clear}
    probabilities: [0.9340425531914893, 0.06595744680851064]
  - given: {'sky[t-2]': rain}
    probabilities: [0.05225225225225225, 0.9477477477477477]
  - given: {'sky[t-2]': snow}
    probabilities: [0.9089005235602093, 0.09109947643979056]
  sky:
  - given: {'sky[t-1]': clear}
    probabilities: [0.7449794015322057, 0.13030866559299564, 0.12471193287479869]
  - given: {'sky[t-1]': rain}
    probabilities: [0.09599616255190298, 0.8124672093058116, 0.09153662814228539]
  - given: {'sky[t-1]': snow}
    probabilities: [0.1370372296173045, 0.08524854409317804, 0.7777142262895175]
  speed:
  - given: {late: 'no', sky: clear}
    intercept: 0.11723398407343222
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
  - given: {late: 'no', sky: rain}
    intercept: -1.7128772260865794
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
  - given: {late: 'no', sky: snow}
    intercept: -2.8996199332821764
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
  - given: {late: 'yes', sky: clear}
    intercept: -1.923067174465627
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
  - given: {late: 'yes', sky: rain}
    intercept: -3.5441660041422196
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
  - given: {late: 'yes', sky: snow}
    intercept: -5.013718338491461
    weights: {'speed[t-1]': 0.405358336310342}
    variance: 1.0648302958362732
