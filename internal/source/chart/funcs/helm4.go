package funcs

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"sigs.k8s.io/yaml"
)

// helm4 has the functions that Helm 4.3 has and Helm 3 lacks.
var helm4 = map[string]any{
	"mustToYaml": func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	},
	"mustToToml": func(value any) (string, error) {
		text, err := toml.Marshal(value)
		return string(text), err
	},
	"mustToDuration":       toDuration,
	"durationNanoseconds":  inUnit(time.Duration.Nanoseconds),
	"durationMicroseconds": inUnit(time.Duration.Microseconds),
	"durationMilliseconds": inUnit(time.Duration.Milliseconds),
	"durationSeconds":      inUnit(time.Duration.Seconds),
	"durationMinutes":      inUnit(time.Duration.Minutes),
	"durationHours":        inUnit(time.Duration.Hours),
	"durationDays":         inUnit(func(d time.Duration) float64 { return d.Hours() / 24 }),
	"durationWeeks":        inUnit(func(d time.Duration) float64 { return d.Hours() / 24 / 7 }),
	"durationRoundTo":      toMultiple(time.Duration.Round),
	"durationTruncateTo":   toMultiple(time.Duration.Truncate),
}

// toDuration takes a duration such as 1h30m, or a number of seconds.
func toDuration(value any) (time.Duration, error) {
	text := strings.TrimSpace(fmt.Sprint(value))
	if duration, err := time.ParseDuration(text); err == nil {
		return duration, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if nanoseconds := seconds * float64(time.Second); err == nil && math.Abs(nanoseconds) < math.MaxInt64 {
		return time.Duration(nanoseconds), nil
	}
	return 0, fmt.Errorf("%q is not a duration", text)
}

// orZero reads a duration as Helm's functions without "must" do.
func orZero(value any) time.Duration {
	duration, _ := toDuration(value)
	return duration
}

func inUnit[N int64 | float64](convert func(time.Duration) N) func(any) N {
	return func(value any) N { return convert(orZero(value)) }
}

func toMultiple(adjust func(d, multiple time.Duration) time.Duration) func(value, multiple any) time.Duration {
	return func(value, multiple any) time.Duration { return adjust(orZero(value), orZero(multiple)) }
}
