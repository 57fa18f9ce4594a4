// Package version names this release.
package version

// Number is the one place that holds it: the archives and the wheels read it from this line.
const Number = "0.1.0"
