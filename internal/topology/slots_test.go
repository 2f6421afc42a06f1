package topology

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// naiveSlots has one flag for each slot.
type naiveSlots [SlotCount]bool

func (n *naiveSlots) slots() Slots {
	var runs Slots
	for slot, held := range n {
		switch {
		case !held:
		case slot > 0 && n[slot-1]:
			runs[len(runs)-1].Last = slot
		default:
			runs = append(runs, Range{slot, slot})
		}
	}
	return runs
}

func combine(a, b *naiveSlots, keep func(inA, inB bool) bool) Slots {
	var result naiveSlots
	for slot := range result {
		result[slot] = keep(a[slot], b[slot])
	}
	return result.slots()
}

// drawSlots favours both ends of the range, where ranges then often touch and overlap.
func drawSlots(t *rapid.T, label string) (Slots, *naiveSlots) {
	slot := rapid.OneOf(rapid.IntRange(0, 12), rapid.IntRange(SlotCount-12, SlotCount-1), rapid.IntRange(0, SlotCount-1))
	ranges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Range {
		first := slot.Draw(t, "first")
		length := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, SlotCount)).Draw(t, "length")
		return Range{first, min(first+length, SlotCount-1)}
	}), 0, 6).Draw(t, label)
	var naive naiveSlots
	for _, r := range ranges {
		for slot := r.First; slot <= r.Last; slot++ {
			naive[slot] = true
		}
	}
	return NewSlots(ranges...), &naive
}

func TestSlotsAgreeWithANaiveSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, naiveA := drawSlots(t, "a")
		b, naiveB := drawSlots(t, "b")

		require.Equal(t, combine(naiveA, naiveB, func(x, y bool) bool { return x || y }), a.Union(b))
		require.Equal(t, combine(naiveA, naiveB, func(x, y bool) bool { return x && y }), a.Intersect(b))
		require.Equal(t, combine(naiveA, naiveB, func(x, y bool) bool { return x && !y }), a.Minus(b))
		require.Equal(t, *naiveA == *naiveB, a.Equal(b))
		require.Equal(t, !slices.Contains(naiveA[:], true), a.Empty())

		wanted, count := rapid.IntRange(-1, SlotCount+1).Draw(t, "wanted"), 0
		var lowest naiveSlots
		for slot, held := range naiveA {
			if held {
				count++
				lowest[slot] = count <= wanted
			}
		}
		require.Equal(t, count, a.Count())
		require.Equal(t, lowest.slots(), a.Lowest(wanted))

		parsed, err := ParseSlots(a.String())
		require.NoError(t, err)
		require.Equal(t, a, parsed)

		// Last, so that this also shows that nothing above changed its operands.
		require.Equal(t, naiveA.slots(), a)
		require.Equal(t, naiveB.slots(), b)
	})
}

func TestSlotsAsText(t *testing.T) {
	for text, canonical := range map[string]string{
		"": "", "0": "0", "7-7": "7", "0-16383": "0-16383", "9000,0-5460": "0-5460,9000", "0-4,5-9,3": "0-9",
	} {
		slots, err := ParseSlots(text)
		require.NoError(t, err, text)
		assert.Equal(t, canonical, slots.String())
	}
	for text, culprit := range map[string]string{
		"16384": "16384", "-1": "-1", "5-4": "5-4", "1-2-3": "1-2-3", "1,": "", "1, 2": " 2", "1,a": "a", "0-99999999999999999999": "0-99999999999999999999",
	} {
		_, err := ParseSlots(text)
		assert.EqualError(t, err, `"`+culprit+`" is not a range of slots`)
	}
	assert.Equal(t, SlotCount, AllSlots().Count())
}
