format: 1
class: season
observed: [temperature_sensor, humidity_sensor]
discrete:
  season: [winter, spring]
  phenomenon: [absent, present]
continuous: [temperature, humidity, temperature_sensor, humidity_sensor]
initial:
  season:
  - probabilities: [0.5, 0.5]
  phenomenon:
  - probabilities: [0.9, 0.1]
  temperature:
  - given: {season: winter, phenomenon: absent}
    intercept: 13.0
    variance: 2.0
  - given: {season: winter, phenomenon: present}
    intercept: 8.0
    variance: 4.0
  - given: {season: spring, phenomenon: absent}
    intercept: 18.0
    variance: 2.0
  - given: {season: spring, phenomenon: present}
    intercept: 22.0
    variance: 4.0
  humidity:
  - given: {season: winter, phenomenon: absent}
    intercept: 60.0
    weights: {temperature: 0.2}
    variance: 5.0
  - given: {season: winter, phenomenon: present}
    intercept: 50.0
    weights: {temperature: 0.4}
    variance: 10.0
  - given: {season: spring, phenomenon: absent}
    intercept: 70.0
    weights: {temperature: 0.2}
    variance: 5.0
  - given: {season: spring, phenomenon: present}
    intercept: 80.0
    weights: {temperature: 0.1}
    variance: 10.0
  temperature_sensor:
  - intercept: 0.0
    weights: {temperature: 1.0, humidity: 0.05}
    variance: 2.0
  humidity_sensor:
  - intercept: 0.0
    weights: {humidity: 1.0, temperature: 0.05}
    variance: 2.0
transition:
  season:
  - given: {'season[t-1]': winter}
    probabilities: [0.8, 0.2]
  - given: {'season[t-1]': spring}
    probabilities: [0.2, 0.8]
  phenomenon:
  - probabilities: [0.9, 0.1]
  temperature:
  - given: {season: winter, phenomenon: absent}
    intercept: 0.0
    weights: {'temperature[t-1]': 1.0}
    variance: 1.0
  - given: {season: winter, phenomenon: present}
    intercept: 8.0
    weights: {'temperature[t-1]': 0.0}
    variance: 4.0
  - given: {season: spring, phenomenon: absent}
    intercept: 0.0
    weights: {'temperature[t-1]': 1.0}
    variance: 1.0
  - given: {season: spring, phenomenon: present}
    intercept: 22.0
    weights: {'temperature[t-1]': 0.0}
    variance: 4.0
  humidity:
  - given: {season: winter, phenomenon: absent}
    intercept: 0.0
    weights: {'humidity[t-1]': 1.0, temperature: 0.2}
    variance: 1.0
  - given: {season: winter, phenomenon: present}
    intercept: 50.0
    weights: {'humidity[t-1]': 0.0, temperature: 0.4}
    variance: 10.0
  - given: {season: spring, phenomenon: absent}
    intercept: 0.0
    weights: {'humidity[t-1]': 1.0, temperature: 0.2}
    variance: 1.0
  - given: {season: spring, phenomenon: present}
    intercept: 80.0
    weights: {'humidity[t-1]': 0.0, temperature: 0.1}
    variance: 10.0
  temperature_sensor:
  - intercept: 0.0
    weights: {temperature: 1.0, humidity: 0.05}
    variance: 2.0
  humidity_sensor:
  - intercept: 0.0
    weights: {humidity: 1.0, temperature: 0.05}
    variance: 2.0
