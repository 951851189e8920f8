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
