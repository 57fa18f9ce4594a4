#include "textflag.h"

// func decodeShort(dst, src *byte, written, read, writeLimit, readLimit int, table *[256]element) (nowWritten, nowRead int)
//
// SI is the tag and DI the output, which starts at R10. R8 and R9 are their limits.
// For each element, CX is the length, BX the offset, AX the bytes to copy and R12 the next tag.
TEXT ·decodeShort(SB), NOSPLIT, $0-72
	MOVQ dst+0(FP), R10
	MOVQ src+8(FP), SI
	MOVQ readLimit+40(FP), R8
	ADDQ SI, R8
	ADDQ read+24(FP), SI
	MOVQ writeLimit+32(FP), R9
	ADDQ R10, R9
	MOVQ written+16(FP), DI
	ADDQ R10, DI
	MOVQ table+48(FP), R11
	PCALIGN $32

element:
	MOVBLZX (SI), DX
	MOVL    DX, R12
	SHRL    $2, R12
	MOVWLZX 1(SI), BX
	ANDL    0(R11)(DX*8), BX
	MOVWLZX 2(R11)(DX*8), R13
	MOVWLZX 4(R11)(DX*8), CX
	ORL     R13, BX
	MOVQ    DI, AX
	SUBQ    BX, AX
	CMPQ    AX, R10
	JLT     done
	LEAQ    1(SI), R13
	LEAQ    2(SI)(R12*1), R12
	ANDL    $3, DX
	LEAQ    1(SI)(DX*1), DX
	CMOVQEQ R13, AX
	CMOVQNE DX, R12

	// A length of zero wraps around, so one test finds it and a copy that overlaps its own output.
	LEAL  -1(CX), DX
	CMPL  DX, BX
	JCC   overlap
	MOVOU (AX), X0
	MOVOU X0, (DI)
	CMPL  CX, $16
	JHI   long

next:
	ADDQ CX, DI
	MOVQ R12, SI
	CMPQ DI, R9
	JCC  done
	CMPQ SI, R8
	JCS  element

done:
	SUBQ R10, DI
	SUBQ src+8(FP), SI
	MOVQ DI, nowWritten+56(FP)
	MOVQ SI, nowRead+64(FP)
	RET

long:
	MOVOU 16(AX), X1
	MOVOU 32(AX), X2
	MOVOU 48(AX), X3
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	JMP   next

overlap:
	TESTL CX, CX
	JEQ   done
	XORL  DX, DX
	CMPL  BX, $8
	JCC   words
	TESTL BX, BX
	JEQ   done

bytes:
	MOVBLZX (AX)(DX*1), BX
	MOVB    BX, (DI)(DX*1)
	INCL    DX
	CMPL    DX, CX
	JCS     bytes
	JMP     next

words:
	MOVQ (AX)(DX*1), BX
	MOVQ BX, (DI)(DX*1)
	ADDL $8, DX
	CMPL DX, CX
	JCS  words
	JMP  next
