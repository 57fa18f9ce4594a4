module github.com/laketune/laketune

go 1.26.8
