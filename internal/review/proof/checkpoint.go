package proof

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	policyv1 "github.com/lumen/lumen/pkg/gen/lumen/policy/v1"
)

// Checkpoint says what a log's first Size events add up to.
type Checkpoint struct {
	// Origin names one line of the log's history.
	Origin string
	Size   int64
	Root   tlog.Hash
}

const (
	checkpointFormat = "%s\n%d\n%s\n"
	handoverFormat   = "lumen audit handover v1\nsize %d\nroot %s\nfrom %s %s\nto %s %s\n"
	branchMark       = "/branch-"
)

// NewOrigin names a log that begins to be sealed.
func NewOrigin(key Key, now time.Time) string {
	return key.Name() + "/audit/" + now.UTC().Format("20060102T150405Z-") + rand.Text()[:8]
}

// Branch names a new line of a log's history.
func Branch(origin string) string { return logOf(origin) + branchMark + rand.Text()[:8] }

func logOf(origin string) string {
	log, _, _ := strings.Cut(origin, branchMark)
	return log
}

func (c Checkpoint) text() string { return fmt.Sprintf(checkpointFormat, c.Origin, c.Size, c.Root) }

// Sign returns a checkpoint in the C2SP format.
func (s Signer) Sign(c Checkpoint) (string, error) {
	signed, err := note.Sign(&note.Note{Text: c.text()}, s.signer)
	return string(signed), err
}

func (k Key) open(signed string) (Checkpoint, error) {
	n, err := note.Open([]byte(signed), note.VerifierList(k.verifier))
	if err != nil {
		return Checkpoint{}, err
	}
	return parseCheckpoint(n.Text)
}

func parseCheckpoint(text string) (c Checkpoint, err error) {
	var root string
	if _, err = fmt.Sscanf(text, checkpointFormat, &c.Origin, &c.Size, &root); err == nil {
		c.Root, err = tlog.ParseHash(root)
	}
	if err != nil || c.Size < 0 || c.text() != text {
		return Checkpoint{}, errors.New("it is not a checkpoint: an origin, a size and a hash, each on a line of UTF-8, then a signature")
	}
	return c, nil
}

// ReadCheckpoint returns the signed checkpoint in a file: the note itself, or the JSON in
// which the CLI prints it or a webhook carries it. It does not check the signature.
func ReadCheckpoint(file []byte) (string, error) {
	signed := strings.TrimSpace(plainText(file)) + "\n"
	var wrapped struct {
		Checkpoint string `json:"checkpoint"`
		Data       struct {
			Checkpoint string `json:"checkpoint"`
		} `json:"data"`
	}
	if strings.HasPrefix(signed, "{") {
		if err := json.Unmarshal([]byte(signed), &wrapped); err != nil {
			return "", fmt.Errorf("it is not the JSON in which Lumen gives a checkpoint: %w", err)
		}
		signed = cmp.Or(wrapped.Checkpoint, wrapped.Data.Checkpoint)
	}
	_, err := parseCheckpoint(unsignedText(signed))
	return signed, err
}

func unsignedText(signed string) string {
	text, _, _ := strings.Cut(signed, "\n\n")
	return text + "\n"
}

// period is the part of a log that one key signed under one origin, up to its last checkpoint.
type period struct {
	key  Key
	last Checkpoint
}

// handover ends a period, and names the key and origin of the next.
type handover struct {
	from   period
	origin string
	key    Key
}

func (h handover) text() string {
	return fmt.Sprintf(handoverFormat, h.from.last.Size, h.from.last.Root, h.from.last.Origin, h.from.key, h.origin, h.key)
}

// HandOver returns a note, signed by both keys, which says that the log goes on from last under another key or origin.
func (s Signer) HandOver(last Checkpoint, origin string, next Signer) (string, error) {
	signers := []note.Signer{s.signer}
	if next.text != s.text {
		signers = append(signers, next.signer)
	}
	signed, err := note.Sign(&note.Note{Text: handover{period{s.Key, last}, origin, next.Key}.text()}, signers...)
	return string(signed), err
}

func openHandover(signed string) (h handover, err error) {
	var root, from, to string
	text := unsignedText(signed)
	if _, err := fmt.Sscanf(text, handoverFormat, &h.from.last.Size, &root, &h.from.last.Origin, &from, &h.origin, &to); err != nil {
		return h, err
	}
	var errs [3]error
	h.from.last.Root, errs[0] = tlog.ParseHash(root)
	h.from.key, errs[1] = ParsePublicKey(from)
	h.key, errs[2] = ParsePublicKey(to)
	if err := errors.Join(errs[:]...); err != nil {
		return h, err
	}
	for _, key := range []Key{h.from.key, h.key} {
		if n, err := note.Open([]byte(signed), note.VerifierList(key.verifier)); err != nil || n.Text != h.text() {
			return h, errors.New("one of its two keys did not sign it")
		}
	}
	return h, nil
}

// history is a log's periods, oldest first. The last ends with the latest checkpoint.
type history []period

// openSeal checks that an unbroken line of handovers joins the trusted key to the latest checkpoint.
func openSeal(seal *policyv1.Seal, trusted Key) (history, error) {
	var periods history
	latest := handover{key: trusted}
	follows := func(p period) bool {
		return len(periods) == 0 || p.key.text == latest.key.text && p.last.Origin == latest.origin && p.last.Size >= latest.from.last.Size
	}
	for i, signed := range seal.GetHandovers() {
		h, err := openHandover(signed)
		if err != nil {
			return nil, sealFault("handover %d is not valid: %v", i+1, err)
		}
		if !follows(h.from) {
			return nil, sealFault("handover %d does not go on from the one before it", i+1)
		}
		periods, latest = append(periods, h.from), h
	}
	head, err := latest.key.open(seal.GetCheckpoint())
	if err != nil {
		return nil, sealFault("the log's checkpoint is not signed by the key %s", latest.key)
	}
	if !follows(period{latest.key, head}) {
		return nil, sealFault("the log's checkpoint does not go on from its last handover")
	}
	periods = append(periods, period{latest.key, head})
	if !slices.ContainsFunc(periods, func(p period) bool { return p.key.text == trusted.text }) {
		return nil, sealFault("the log is signed by the key %s, and no handover joins that to the trusted key %s", latest.key, trusted)
	}
	return periods, nil
}

func (h history) latest() period { return h[len(h)-1] }

// CheckSeal returns the latest checkpoint, if it is signed by the trusted key or one that handovers join to it.
func CheckSeal(seal *policyv1.Seal, trusted Key) (Checkpoint, error) {
	periods, err := openSeal(seal, trusted)
	if err != nil {
		return Checkpoint{}, err
	}
	return periods.latest().last, nil
}
