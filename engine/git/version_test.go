package git

import "testing"

func TestWhichVersionsCanMerge(t *testing.T) {
	for printed, canMerge := range map[string]bool{
		"git version 2.34.1": false, "git version 2.37.1 (Apple Git-137.1)": false, "git version 2.4.11": false, "something else": false,
		"git version 2.38.0": true, "git version 2.39.5 (Apple Git-154)": true, "git version 2.100.0.rc1": true, "git version 3.0.0": true,
	} {
		if err := checkVersion(printed); (err == nil) != canMerge {
			t.Errorf("%s: got %v", printed, err)
		}
	}
}
