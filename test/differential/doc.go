// Package differential holds admission's verdicts against real Valkey servers: what is admitted, a server loads,
// and what is called malformed, a server refuses.
package differential
