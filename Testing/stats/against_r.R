# Prints the values in test_against_r.py, in its order: Rscript against_r.R
library(pROC); library(psych); library(glmnet)
options(digits = 12)
row <- 0:119
y <- (row * 7) %% 10 < 4
a <- (row * 37) %% 23 + 6 * y
b <- (row * 11) %% 17 + a / 2 + y
d <- (row * 5) %% 13

first <- roc(y, a, direction = "<"); second <- roc(y, b, direction = "<")
as.numeric(ci.auc(first)); as.numeric(ci.auc(second))
c(var(first), cov(first, second), var(second))
roc.test(first, second)[c("p.value", "conf.int")]
set.seed(1); as.numeric(ci.auc(first, method = "bootstrap", boot.n = 10000, progress = "none"))
coords(second, "best")

ICC(cbind(a, b, a + d / 2), lmer = FALSE)$results[1:3, ]

wald <- function(fit) cbind(coef(fit), confint.default(fit))
wald(glm(y ~ I((a - 14) / 5), binomial)); wald(glm(y ~ 1, binomial, offset = (a - 14) / 5))
both <- glm(y ~ a + factor(d %% 3), binomial)
exp(wald(both)); coef(summary(both))[, 4]
anova(glm(y ~ 1, binomial), glm(y ~ a, binomial), test = "Rao")[2, 6]

x <- scale(cbind(a, b, d, a * b)) * sqrt(120 / 119)
lambdas <- max(abs(colMeans(x * (y - mean(y))))) * 10^seq(0, -3, length = 50)
lasso <- cv.glmnet(x, y, family = "binomial", foldid = (row %/% 3) %% 5 + 1, lambda = lambdas, thresh = 1e-14)
lasso$lambda.min; coef(lasso, "lambda.min")

wilcox.test(a ~ y, exact = FALSE, correct = FALSE)$p.value
fisher.test(matrix(c(6, 1, 2, 1, 5, 3), 3))$p.value

# The real clinical table, for the last two tests: Rscript against_r.R nsclc-radiogenomics.csv
library(survival); library(irr)
t <- read.csv(commandArgs(TRUE)[1], check.names = FALSE, na.strings = "N/A")
t$days <- as.numeric(as.Date(t$`Date of Last Known Alive`, "%m/%d/%Y") - as.Date(t$`CT Date`, "%m/%d/%Y"))
t$dead <- t$`Survival Status` == "Dead"
t$age <- t$`Age at Histological Diagnosis`
t$smoking <- relevel(factor(t$`Smoking status`), "Nonsmoker")
nrow(s <- t[!is.na(t$days) & t$days >= 0, ])
survfit(Surv(days, dead) ~ 1, s); survdiff(Surv(days, dead) ~ Gender, s)$pvalue
summary(coxph(Surv(days, dead) ~ age + smoking, s))$conf.int
harrell <- concordance(Surv(days, dead) ~ age, s, reverse = TRUE); c(harrell$concordance, sqrt(harrell$var))

yes <- sapply(t[c("Adjuvant Treatment", "Chemotherapy", "Radiation")], function(x) match(x, c("No", "Yes")))
psych::cohen.kappa(na.omit(yes[, c(1, 3)]))$confid; kappam.fleiss(yes)$value
kappa2(cbind(a %/% 8, b %/% 8), "squared")$value
