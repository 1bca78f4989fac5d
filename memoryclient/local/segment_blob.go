package local

import (
	"encoding/binary"
	"errors"
	"slices"
)

func (s *segment) columns() []any {
	return []any{s.times, s.speakers, s.chars, s.lengths, s.traits, s.terms, s.postings, s.pairs}
}

func (s *segment) encode() (data []byte, err error) {
	data = make([]byte, 0, s.bytes())
	for _, column := range append([]any{[]uint32{segmentFormat, uint32(s.len()), uint32(len(s.terms)), uint32(len(s.pairs))}}, s.columns()...) {
		if data, err = binary.Append(data, binary.LittleEndian, column); err != nil {
			return nil, err
		}
	}
	return data, nil
}

var errUnreadable = errors.New("segment damaged or of another format")

func decodeSegment(data []byte) (*segment, error) {
	header := make([]uint32, 4)
	read, err := binary.Decode(data, binary.LittleEndian, header)
	messages, postings, pairs := int(header[1]), int(header[2]), int(header[3])
	if err != nil || header[0] != segmentFormat || messages > segmentSize || postings+pairs > len(data) {
		return nil, errUnreadable
	}
	s := &segment{times: make([]int64, messages), speakers: make([]int64, messages), chars: make([]uint16, messages), lengths: make([]uint16, messages),
		traits: make([]uint8, messages), terms: make([]uint32, postings), postings: make([]posting, postings), pairs: make([]uint32, pairs)}
	for _, column := range s.columns() {
		data = data[read:]
		if read, err = binary.Decode(data, binary.LittleEndian, column); err != nil {
			return nil, errUnreadable
		}
	}
	if !slices.IsSorted(s.terms) || !slices.IsSorted(s.pairs) ||
		slices.ContainsFunc(s.postings, func(p posting) bool { return p.place() >= messages }) ||
		slices.ContainsFunc(s.pairs, func(p uint32) bool { return int(p&placeMask) >= messages }) {
		return nil, errUnreadable
	}
	return s.summed(), nil
}
