format: 1
class: situation
observed: [bank_income, bank_expenses]
discrete:
  situation: [good, bad]
  engagement: [low, high]
  incident: [absent, present]
continuous: [income, expenses, bank_income, bank_expenses]
initial:
  situation:
  - probabilities: [0.8, 0.2]
  engagement:
  - probabilities: [0.5, 0.5]
  incident:
  - probabilities: [0.95, 0.05]
  income:
  - given: {situation: good}
    intercept: 20.0
    variance: 2.0
  - given: {situation: bad}
    intercept: 3.0
    variance: 1.0
  expenses:
  - given: {situation: good, incident: absent}
    intercept: -15.0
    variance: 1.0
  - given: {situation: good, incident: present}
    intercept: -20.0
    variance: 2.0
  - given: {situation: bad, incident: absent}
    intercept: -3.0
    variance: 1.0
  - given: {situation: bad, incident: present}
    intercept: -8.0
    variance: 2.0
  bank_income:
  - given: {engagement: low}
    intercept: 0.0
    weights: {income: 0.2}
    variance: 0.5
  - given: {engagement: high}
    intercept: 0.0
    weights: {income: 0.8}
    variance: 0.5
  bank_expenses:
  - given: {engagement: low}
    intercept: 0.0
    weights: {expenses: 0.2}
    variance: 0.5
  - given: {engagement: high}
    intercept: 0.0
    weights: {expenses: 0.8}
    variance: 0.5
transition:
  situation:
  - given: {'situation[t-1]': good}
    probabilities: [0.8, 0.2]
  - given: {'situation[t-1]': bad}
    probabilities: [0.2, 0.8]
  engagement:
  - given: {'engagement[t-1]': low}
    probabilities: [0.9999, 0.0001]
  - given: {'engagement[t-1]': high}
    probabilities: [0.0001, 0.9999]
  incident:
  - probabilities: [0.95, 0.05]
  income:
  - given: {situation: good}
    intercept: 0.0
    weights: {'income[t-1]': 1.01}
    variance: 0.5
  - given: {situation: bad}
    intercept: 3.0
    weights: {'income[t-1]': 0.0}
    variance: 1.0
  expenses:
  - given: {situation: good, incident: absent}
    intercept: 0.0
    weights: {'expenses[t-1]': 1.01}
    variance: 0.5
  - given: {situation: good, incident: present}
    intercept: -5.0
    weights: {'expenses[t-1]': 1.01}
    variance: 1.0
  - given: {situation: bad, incident: absent}
    intercept: -3.0
    weights: {'expenses[t-1]': 0.0}
    variance: 0.5
  - given: {situation: bad, incident: present}
    intercept: -8.0
    weights: {'expenses[t-1]': 0.0}
    variance: 1.0
  bank_income:
  - given: {engagement: low}
    intercept: 0.0
    weights: {income: 0.2}
    variance: 0.5
  - given: {engagement: high}
    intercept: 0.0
    weights: {income: 0.8}
    variance: 0.5
  bank_expenses:
  - given: {engagement: low}
    intercept: 0.0
    weights: {expenses: 0.2}
    variance: 0.5
  - given: {engagement: high}
    intercept: 0.0
    weights: {expenses: 0.8}
    variance: 0.5
