package simulation

import "time"

// odds are what a seed draws its history from. A value that is listed twice is twice as likely.
type odds struct {
	jitters, writeRates []float64
	keys                []int
	// gentle is the chance of a run without accidents. In the others, planned is that of each kind of event being none.
	gentle, planned float64
	// edit is the chance that a storm begins with a change of the spec.
	edit float64
	// ambushes puts one before each storm, or in its place.
	ambushes                   bool
	fewestStorms, fewestEvents int
	// gaps are the usual times between a storm's events, and lulls those after it.
	gaps, lulls []time.Duration
}

const mostStorms, mostEvents = 3, 10

var usualOdds = odds{
	jitters: []float64{0.01, 0.05, 0.15}, writeRates: []float64{0, 0.1, 0.5, 0.5}, keys: []int{0, 3, 40, 40, 40},
	gentle: 0.3, planned: 0.35, edit: 0.7, fewestStorms: 1, fewestEvents: 2,
	gaps:  []time.Duration{300 * time.Millisecond, 1500 * time.Millisecond, 5 * time.Second},
	lulls: []time.Duration{0, 3 * time.Second, 10 * time.Second, 30 * time.Second},
}

// harshOdds leave out the calm histories. More faults would find less: a cluster that is always down hands nothing over.
var harshOdds = odds{
	jitters: []float64{0.05, 0.15, 0.15}, writeRates: []float64{0.1, 0.5, 0.5}, keys: []int{3, 40, 40, 40},
	planned: 0.25, edit: 0.2, ambushes: true, fewestStorms: 2, fewestEvents: 1,
	gaps:  usualOdds.gaps,
	lulls: []time.Duration{3 * time.Second, 10 * time.Second, 30 * time.Second},
}

func (s Setup) odds() *odds {
	if s.Harsh {
		return &harshOdds
	}
	return &usualOdds
}

func (w *world) fromTo(fewest, most int) int { return fewest + w.dice.IntN(most-fewest+1) }
