# Both papers on a server like theirs. The profiles cores96 and cores32 use it.
name: server

structure:
  threads: 96 # or as many as there are
  longer:
    # The paper's day, at a billion tests a second. That is more than any seed's bound.
    - { network: pigs, max_tests: 86400000000000 }
  speed: { threads: [1, 2, 4, 8, 16, 32, 48, 64, 96], repetitions: 15 }
  ordinary: { variables: [20, 40, 80, 160], seeds: 10, seconds: 3600 }

decoding:
  speed: { threads: [1, 2, 4, 8, 16, 32, 48, 64, 96] }
