format: 2
observed: [age, dose, pulse, visit]
discrete: {}
continuous: [age, dose, pulse, visit]
initial:
  age:
  - {intercept: 42.833333333333336, variance: 205.10919540229878}
  dose:
  - {intercept: 0.1378500589639656, variance: 1.3135960523201335}
  pulse:
  - intercept: -0.6943338488754436
    weights: {age: 0.1008954756471224, dose: 0.7353202129963265}
    variance: 0.985050282044677
  visit:
  - {intercept: 0.0, variance: 0.0010000000000000002}
transition:
  age:
  - intercept: 0.0
    weights: {'age[t-1]': 1.0}
    variance: 0.0
  dose:
  - intercept: -0.0028626292096033063
    weights: {'dose[t-1]': 0.4231063917407981}
    variance: 0.9691111141594511
  pulse:
  - intercept: -0.13930770280419313
    weights: {'pulse[t-1]': 0.24984823030511014, age: 0.08882406840374728, dose: 0.7639582746655724,
      visit: 0.3298873675113675}
    variance: 0.941511358234376
  visit:
  - intercept: 1.0
    weights: {'visit[t-1]': 1.0}
    variance: 0.0
