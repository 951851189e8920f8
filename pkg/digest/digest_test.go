package digest_test

import (
	"errors"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lumen/lumen/pkg/digest"
)

// The SHA-256 of "abc", from FIPS 180.
const abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestBytesAndReaderAreSHA256(t *testing.T) {
	read, err := digest.Reader(iotest.OneByteReader(strings.NewReader("abc")))
	if err != nil || read.String() != abc || digest.Bytes([]byte("abc")) != read {
		t.Errorf("got %s, %v", read, err)
	}
	broken := errors.New("broken")
	if got, err := digest.Reader(iotest.ErrReader(broken)); !errors.Is(err, broken) || !got.IsZero() {
		t.Errorf("a failed read gave %s, %v", got, err)
	}
}

func TestParseTakesEitherCaseOfHex(t *testing.T) {
	if got, err := digest.Parse("sha256:" + strings.ToUpper(abc[7:])); err != nil || got.String() != abc {
		t.Errorf("got %s, %v", got, err)
	}
}

var malformed = []string{
	"", abc[7:], abc[:70], abc + "00", abc + "\n", " " + abc, "sha512:" + abc[7:], abc[:70] + "g", "sha256:" + strings.Repeat("0", 64),
}

func TestParseRefusesAllElse(t *testing.T) {
	for _, text := range malformed {
		if got, err := digest.Parse(text); err == nil || !got.IsZero() {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
}

func TestTheZeroDigestIsTheEmptyText(t *testing.T) {
	d := digest.Bytes(nil)
	if err := d.UnmarshalText(nil); err != nil || !d.IsZero() || d.String() != "" {
		t.Errorf("got %q, %v", d, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(malformed, abc) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := digest.Parse(text)
		if err != nil {
			return
		}
		var again digest.Digest
		written, _ := d.MarshalText()
		if err := again.UnmarshalText(written); err != nil || again != d || d.IsZero() || string(written) != strings.ToLower(text) {
			t.Errorf("%q was read as %s, and that as %s, %v", text, written, again, err)
		}
	})
}
