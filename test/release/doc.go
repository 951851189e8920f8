// Package release upgrades a deployment of the commit in LAST_RELEASE to this
// one. It is built only with the tag "release": run it with `make test-release`.
package release
