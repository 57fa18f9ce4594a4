#include "textflag.h"

// func addEntries(sums *hash, indices []uint32, entries []hash) (inBounds bool)
TEXT ·addEntries(SB), NOSPLIT, $0-57
	MOVQ sums+0(FP), DI
	MOVQ indices_base+8(FP), SI
	MOVQ indices_len+16(FP), CX
	MOVQ entries_base+32(FP), R8
	MOVQ entries_len+40(FP), R9
	LEAQ (SI)(CX*4), SI
	NEGQ CX
	PCALIGN $64

row:
	MOVL  (SI)(CX*4), AX
	CMPQ  AX, R9
	JCC   done
	ADDQ  AX, AX
	MOVOU (R8)(AX*8), X0
	MOVOU (DI), X1
	PADDQ X1, X0
	MOVOU X0, (DI)
	ADDQ  $16, DI
	INCQ  CX
	JNE   row

done:
	TESTQ CX, CX
	SETEQ inBounds+56(FP)
	RET
