package datetime

import (
	"strings"
	"testing"
	"time"
)

func TestLoadZone(t *testing.T) {
	summer := time.Date(2020, 7, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct{ name, shown, inSummer, inWinter string }{
		{"utc", "UTC", "+00:00", "+00:00"},
		{"america/NEW_york", "America/New_York", "-04:00", "-05:00"},
		{"2", "<+02>-02", "+02:00", "+02:00"},
		{"-3.5", "<-03:30>+03:30", "-03:30", "-03:30"},
		{"+02:00", "+02:00", "-02:00", "-02:00"},
		{"utc+3", "UTC+3", "-03:00", "-03:00"},
		{"foo3bar", "FOO3BAR", "-02:00", "-03:00"},
		{"a-10b,M10.1.0,M4.1.0/3", "A-10B,M10.1.0,M4.1.0/3", "+10:00", "+11:00"},
	} {
		for _, name := range []string{c.name, c.shown} {
			zone, err := LoadZone(name)
			if err != nil {
				t.Fatal(err)
			}
			got := [3]string{zone.String(), summer.In(zone).Format("-07:00"), summer.AddDate(0, 6, 0).In(zone).Format("-07:00")}
			if want := [3]string{c.shown, c.inSummer, c.inWinter}; got != want {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
	for _, name := range []string{"", "Local", "pst", "170", "NaN", "../UTC", "UTC+200", "a1b,M13.1.0,M1.1.0"} {
		if zone, err := LoadZone(name); err == nil {
			t.Errorf("%q loaded as %v", name, zone)
		}
	}
}

func TestEveryListedZoneLoads(t *testing.T) {
	for name := range strings.FieldsSeq(zoneList) {
		if _, err := LoadZone(name); err != nil {
			t.Error(err)
		}
	}
}
