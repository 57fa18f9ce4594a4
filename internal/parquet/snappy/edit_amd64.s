//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func shiftShort(patched, stream *byte, read, written, lastRead int, end, shift int32, byBlock *stretch, table *tagTable) (newRead, newWritten int)
//
// SI is the address of the tag DX, and R10 the distance from there to its place in patched. DI is the place in the output.
// For each element, R12 is the two bytes after the tag, BX those of them that R13 makes an offset, and AX its source.
TEXT ·shiftShort(SB), NOSPLIT, $0-80
	MOVQ stream+8(FP), SI
	MOVQ patched+0(FP), R10
	SUBQ SI, R10
	MOVQ lastRead+32(FP), R8
	ADDQ SI, R8
	ADDQ read+16(FP), SI
	MOVQ written+24(FP), DI
	MOVQ byBlock+48(FP), R9
	MOVQ table+56(FP), R11
	PCALIGN $32

element:
	MOVBLZX (SI), DX
	MOVL    tagTable_length(R11)(DX*4), CX
	TESTL   CX, CX
	JEQ     done
	LEAL    (DI)(CX*1), R14
	CMPL    R14, end+40(FP)
	JHI     done

	MOVWLZX 1(SI), R12
	MOVL    tagTable_offsetMask(R11)(DX*4), R13
	MOVL    R12, BX
	ANDL    R13, BX
	MOVL    DI, AX
	SUBL    BX, AX
	SUBL    tagTable_offsetBase(R11)(DX*4), AX
	ADDL    AX, CX
	SHRL    $const_stretchBlockBits, AX
	CMPL    CX, stretch_end(R9)(AX*8)
	JHI     done

	MOVL shift+44(FP), CX
	SUBL stretch_shift(R9)(AX*8), CX
	ADDL CX, BX
	CMPL BX, R13
	JHI  done
	ADDL CX, R12
	MOVW R12, 1(SI)(R10*1)

	MOVL    R14, DI
	LEAL    4(DX), R12
	SHRL    $2, R12
	ANDL    $3, DX
	CMOVLNE DX, R12
	INCQ    SI
	ADDQ    R12, SI
	CMPQ    SI, R8
	JLS     element

done:
	SUBQ stream+8(FP), SI
	MOVQ SI, newRead+64(FP)
	MOVQ DI, newWritten+72(FP)
	RET
