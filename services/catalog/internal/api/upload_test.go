package api

import (
	"errors"
	"testing"
)

func TestAnUploadPastItsLimitTakesNoMoreDisk(t *testing.T) {
	tooLarge := errors.New("too large")
	s, err := newSpool(4, tooLarge)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	if err := s.add([]byte("four")); err != nil {
		t.Fatal(err)
	}
	err = s.add([]byte("!"))
	if info, _ := s.file.Stat(); !errors.Is(err, tooLarge) || info.Size() != 4 {
		t.Errorf("got %v, with %d bytes on disk", err, info.Size())
	}
}

func TestOneWorkspaceGetsHalfOfTheUploads(t *testing.T) {
	u := &uploads{limit: 4, byWorkspace: map[string]int{}}
	for i, c := range []struct {
		workspace string
		let       bool
	}{{"alpha", true}, {"alpha", true}, {"alpha", false}, {"beta", true}, {"", true}, {"gamma", false}} {
		if err := u.enter(c.workspace); (err == nil) != c.let {
			t.Errorf("upload %d, for %q: got %v", i, c.workspace, err)
		}
	}
	u.leave("alpha")
	if err := u.enter("alpha"); err != nil {
		t.Error(err)
	}
}
