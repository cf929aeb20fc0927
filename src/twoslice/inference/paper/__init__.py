"""The methods of Ramos-López et al., "MAP inference in dynamic hybrid Bayesian networks"."""
