# A server like the second paper's: 32 cores and 64 GB.
cores: 32
configfile: config/server.yaml
keep-going: true
