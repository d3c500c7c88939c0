"""The case study, and the simulated portfolios that it, the manual and the tests run on."""
