# Usage: Rscript sdcmicro_measure.R FOLDER risk|suda
# Every column of keys.csv is a key. Prints the seconds of the measure alone, and writes each row's score.
suppressMessages(library(sdcMicro))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(file.path(arguments[1], "keys.csv"), stringsAsFactors = TRUE)
measure <- switch(
  arguments[2],
  risk = function() createSdcObj(rows, keyVars = names(rows))@risk$individual[, "risk"],
  suda = function() suda2(as.data.frame(data.matrix(rows)), variables = names(rows))$score
)
seconds <- system.time(scores <- measure())[["elapsed"]]
writeLines(c("score", sprintf("%.15g", scores)), file.path(arguments[1], "output.csv"))
cat(seconds, "\n")
