//go:build !purego

#include "textflag.h"

// func max32(values *uint32, count int) uint32
TEXT ·max32(SB), NOSPLIT, $0-20
	MOVQ  values+0(FP), SI
	MOVQ  count+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	JMP   more
	PCALIGN $32

four:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	VPMAXUD 64(SI), Y0, Y0
	VPMAXUD 96(SI), Y1, Y1
	ADDQ    $128, SI

more:
	SUBQ $32, CX
	JCC  four
	ADDQ $32, CX
	JEQ  fold

one:
	VPMAXUD (SI), Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNE     one

fold:
	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET

// func range32(lows, highs, values unsafe.Pointer, count int)
TEXT ·range32(SB), NOSPLIT, $0-32
	MOVQ    values+16(FP), SI
	MOVQ    count+24(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQA Y0, Y1
	PCALIGN $32

group:
	VMOVDQU (SI), Y2
	VPMINSD Y2, Y0, Y0
	VPMAXSD Y2, Y1, Y1
	ADDQ    $32, SI
	SUBQ    $8, CX
	JNE     group
	MOVQ    lows+0(FP), AX
	MOVQ    highs+8(FP), BX
	VMOVDQU Y0, (AX)
	VMOVDQU Y1, (BX)
	VZEROUPPER
	RET

#define WIDEN(offset, low, high) \
	VMOVDQU   offset(SI), Y4; \
	VPCMPGTQ  Y4, low, Y5; \
	VPCMPGTQ  high, Y4, Y6; \
	VBLENDVPD Y5, Y4, low, low; \
	VBLENDVPD Y6, Y4, high, high

// func range64(lows, highs, values unsafe.Pointer, count int)
TEXT ·range64(SB), NOSPLIT, $0-32
	MOVQ    values+16(FP), SI
	MOVQ    count+24(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQA Y0, Y1
	VMOVDQA Y0, Y2
	VMOVDQA Y0, Y3
	PCALIGN $32

group:
	WIDEN(0, Y0, Y1)
	WIDEN(32, Y2, Y3)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNE     group
	MOVQ    lows+0(FP), AX
	MOVQ    highs+8(FP), BX
	VMOVDQU Y0, (AX)
	VMOVDQU Y2, 32(AX)
	VMOVDQU Y1, (BX)
	VMOVDQU Y3, 32(BX)
	VZEROUPPER
	RET

// func mixed32(values *uint32, count int) (groups int)
TEXT ·mixed32(SB), NOSPLIT, $0-24
	MOVQ values+0(FP), SI
	MOVQ count+8(FP), CX
	LEAQ (SI)(CX*4), CX
	PCALIGN $32

group:
	VPBROADCASTD (SI), Y0
	VPCMPEQD     (SI), Y0, Y0
	VMOVMSKPS    Y0, AX
	CMPL         AX, $0xff
	JEQ          done
	ADDQ         $32, SI
	CMPQ         SI, CX
	JCS          group

done:
	SUBQ values+0(FP), SI
	SHRQ $5, SI
	MOVQ SI, groups+16(FP)
	VZEROUPPER
	RET

// func lookup16(dst, table unsafe.Pointer, indices *uint32, count int)
TEXT ·lookup16(SB), NOSPLIT, $0-32
	MOVQ    dst+0(FP), DI
	MOVQ    table+8(FP), AX
	MOVQ    indices+16(FP), SI
	MOVQ    count+24(FP), CX
	VMOVDQU (AX), Y0
	VMOVDQU 32(AX), Y1
	PCALIGN $32

group:
	VMOVDQU   (SI), Y2
	VPERMD    Y0, Y2, Y3
	VPERMD    Y1, Y2, Y4
	VPSLLD    $28, Y2, Y2    // the bit that chooses a register becomes the sign
	VBLENDVPS Y2, Y4, Y3, Y3
	VMOVDQU   Y3, (DI)
	ADDQ      $32, SI
	ADDQ      $32, DI
	SUBQ      $8, CX
	JNE       group
	VZEROUPPER
	RET

// func prefetch(table unsafe.Pointer, width int, indices *uint32, count int)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ    table+0(FP), DI
	MOVQ    width+8(FP), DX
	MOVQ    indices+16(FP), SI
	MOVQ    count+24(FP), CX
	PCALIGN $32

entry:
	MOVL       (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNE        entry
	RET
