# A server like the first paper's: 96 cores and 768 GB.
cores: 96
configfile: config/server.yaml
keep-going: true
