package flow

import (
	"strconv"
	"strings"
	"testing"
)

func TestLongItemsThatStartAlikeHaveNamesOfTheirOwn(t *testing.T) {
	name := func(item string) string { return Action{Item: []byte(strconv.Quote(item))}.itemName() }
	start := strings.Repeat("services/é", 6)
	if one, two := name(start+"1"), name(start+"2"); one == two || !strings.HasPrefix(one, start) || name(start) != start {
		t.Errorf("got %q, %q and %q", one, two, name(start))
	}
}
