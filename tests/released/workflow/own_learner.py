import twoslice


def learn(values):
    return twoslice.learn(values, method="pc").edges
