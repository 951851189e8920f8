module github.com/lumen/lumen/test

go 1.26.0

require github.com/lumen/lumen v0.0.0

replace github.com/lumen/lumen => ../
