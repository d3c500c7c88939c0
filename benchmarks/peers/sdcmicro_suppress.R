# Usage: Rscript sdcmicro_suppress.R FOLDER K ordered|equal
# Every column of keys.csv is a key. Prints the seconds of the work alone, and writes the suppressed keys.
suppressMessages(library(sdcMicro))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(file.path(arguments[1], "keys.csv"), stringsAsFactors = TRUE)
importance <- if (arguments[3] == "ordered") seq_along(rows) else NULL
seconds <- system.time({
  problem <- createSdcObj(rows, keyVars = names(rows))
  solved <- localSuppression(problem, k = as.integer(arguments[2]), importance = importance)
})[["elapsed"]]
write.csv(solved@manipKeyVars, file.path(arguments[1], "output.csv"), row.names = FALSE, na = "*")
cat(seconds, "\n")
