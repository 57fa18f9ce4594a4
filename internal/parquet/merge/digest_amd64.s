#include "textflag.h"

#define ADD_ENTRY(i) \
	MOVL  (4*i)(SI), AX; \
	CMPQ  AX, R9; \
	JCC   done; \
	ADDQ  AX, AX; \
	MOVOU (R8)(AX*8), X0; \
	MOVOU (16*i)(DI), X1; \
	PADDQ X1, X0; \
	MOVOU X0, (16*i)(DI)

// func addEntries(sums *hash, indices []uint32, entries []hash) (inBounds bool)
TEXT ·addEntries(SB), NOSPLIT, $0-57
	MOVQ sums+0(FP), DI
	MOVQ indices_base+8(FP), SI
	MOVQ indices_len+16(FP), CX
	MOVQ entries_base+32(FP), R8
	MOVQ entries_len+40(FP), R9
	PCALIGN $32

four:
	CMPQ CX, $4
	JCS  one
	ADD_ENTRY(0)
	ADD_ENTRY(1)
	ADD_ENTRY(2)
	ADD_ENTRY(3)
	ADDQ $16, SI
	ADDQ $64, DI
	SUBQ $4, CX
	JMP  four

one:
	TESTQ CX, CX
	JEQ   done
	ADD_ENTRY(0)
	ADDQ  $4, SI
	ADDQ  $16, DI
	DECQ  CX
	JMP   one

done:
	TESTQ CX, CX
	SETEQ inBounds+56(FP)
	RET
