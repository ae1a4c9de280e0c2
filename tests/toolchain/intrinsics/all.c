/* The intrinsics from MMX to AVX2, by their operands. */
#include "harness.h"

TEST(VALUE, ONCE, (INT(0)), mm_cvtsi32_si64, mm_set1_pi32, mm_set1_pi16, mm_set1_pi8, mm_set1_epi32, mm_cvtsi32_si128,
     mm_set1_epi16, mm_set1_epi8, mm_popcnt_u32, mm256_set1_epi32, mm256_set1_epi16, mm256_set1_epi8)
TEST(VALUE, ONCE, (LONG(0)), mm_cvtsi64_m64, mm_set1_epi64x, mm_cvtsi64_si128, mm_popcnt_u64, mm256_set1_epi64x)
TEST(VALUE, ONCE, (M64(0)), mm_cvtsi64_si32, mm_movemask_pi8, mm_cvtm64_si64, mm_cvtpi16_ps, mm_cvtpu16_ps,
     mm_cvtpi8_ps, mm_cvtpu8_ps, mm_set1_epi64, mm_movpi64_epi64, mm_cvtpi32_pd, mm_abs_pi8, mm_abs_pi16, mm_abs_pi32)
TEST(VALUE, ONCE, (M64(0), M64(1)), mm_packs_pi16, mm_packs_pi32, mm_packs_pu16, mm_unpackhi_pi8, mm_unpackhi_pi16,
     mm_unpackhi_pi32, mm_unpacklo_pi8, mm_unpacklo_pi16, mm_unpacklo_pi32, mm_add_pi8, mm_add_pi16, mm_add_pi32,
     mm_add_si64, mm_adds_pi8, mm_adds_pi16, mm_adds_pu8, mm_adds_pu16, mm_sub_pi8, mm_sub_pi16, mm_sub_pi32,
     mm_sub_si64, mm_subs_pi8, mm_subs_pi16, mm_subs_pu8, mm_subs_pu16, mm_madd_pi16, mm_mulhi_pi16, mm_mullo_pi16,
     mm_sll_pi16, mm_sll_pi32, mm_sll_si64, mm_sra_pi16, mm_sra_pi32, mm_srl_pi16, mm_srl_pi32, mm_srl_si64,
     mm_and_si64, mm_andnot_si64, mm_or_si64, mm_xor_si64, mm_cmpeq_pi8, mm_cmpgt_pi8, mm_cmpeq_pi16, mm_cmpgt_pi16,
     mm_cmpeq_pi32, mm_cmpgt_pi32, mm_max_pi16, mm_max_pu8, mm_min_pi16, mm_min_pu8)
TEST(VALUE, ONCE, (M64(0), M64(1)), mm_mulhi_pu16, mm_avg_pu8, mm_avg_pu16, mm_sad_pu8, mm_mul_su32, mm_hadd_pi16,
     mm_hadd_pi32, mm_hadds_pi16, mm_hsub_pi16, mm_hsub_pi32, mm_hsubs_pi16, mm_maddubs_pi16, mm_mulhrs_pi16,
     mm_shuffle_pi8, mm_sign_pi8, mm_sign_pi16, mm_sign_pi32, mm_cvtpi32x2_ps, mm_set_epi64, mm_setr_epi64)
TEST(VALUE, ONCE, (M64(0), in->count), mm_slli_pi16, mm_slli_pi32, mm_slli_si64, mm_srai_pi16, mm_srai_pi32,
     mm_srli_pi16, mm_srli_pi32, mm_srli_si64)
TEST(VALUE, ONCE, (), mm_setzero_si64, mm_setzero_ps, mm_setzero_pd, mm_setzero_si128, mm256_setzero_pd,
     mm256_setzero_ps, mm256_setzero_si256)
TEST(VALUE, ONCE, (INT(0), INT(1)), mm_set_pi32, mm_setr_pi32, mm_crc32_u8, mm_crc32_u16, mm_crc32_u32)
TEST(VALUE, ONCE, (INT(0), INT(1), INT(2), INT(3)), mm_set_pi16, mm_setr_pi16, mm_set_epi32, mm_setr_epi32)
TEST(VALUE, ONCE, (INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6), INT(7)), mm_set_pi8, mm_setr_pi8,
     mm_set_epi16, mm_setr_epi16, mm256_set_epi32, mm256_setr_epi32)
TEST(VALUE, ONCE, (PS(0), PS(1)), mm_add_ss, mm_sub_ss, mm_mul_ss, mm_div_ss, mm_min_ss, mm_max_ss, mm_add_ps,
     mm_sub_ps, mm_mul_ps, mm_div_ps, mm_min_ps, mm_max_ps, mm_and_ps, mm_andnot_ps, mm_or_ps, mm_xor_ps, mm_cmpeq_ss,
     mm_cmplt_ss, mm_cmple_ss, mm_cmpgt_ss, mm_cmpge_ss, mm_cmpneq_ss, mm_cmpnlt_ss, mm_cmpnle_ss, mm_cmpngt_ss,
     mm_cmpnge_ss, mm_cmpord_ss, mm_cmpunord_ss, mm_cmpeq_ps, mm_cmplt_ps, mm_cmple_ps, mm_cmpgt_ps, mm_cmpge_ps,
     mm_cmpneq_ps, mm_cmpnlt_ps, mm_cmpnle_ps, mm_cmpngt_ps, mm_cmpnge_ps, mm_cmpord_ps, mm_cmpunord_ps, mm_unpackhi_ps,
     mm_unpacklo_ps, mm_movehl_ps, mm_movelh_ps, mm_move_ss, mm_addsub_ps, mm_hadd_ps, mm_hsub_ps, mm_testz_ps,
     mm_testc_ps)
TEST(VALUE, ONCE, (PS(0), PS(1)), mm_testnzc_ps, mm256_set_m128, mm256_setr_m128)
TEST(VALUE, ONCE, (PS(0)), mm_sqrt_ss, mm_sqrt_ps, mm_movehdup_ps, mm_moveldup_ps, mm_broadcastss_ps, mm_cvtss_si32,
     mm_cvt_ss2si, mm_cvttss_si32, mm_cvtt_ss2si, mm_movemask_ps, mm_cvtss_si64, mm_cvttss_si64, mm_cvtps_pi32,
     mm_cvt_ps2pi, mm_cvttps_pi32, mm_cvtt_ps2pi, mm_cvtps_pi16, mm_cvtps_pi8, mm_cvtss_f32, mm_cvtps_epi32,
     mm_cvttps_epi32, mm_castps_si128, mm_cvtps_pd, mm_castps_pd, mm256_cvtps_pd, mm256_zextps128_ps256,
     mm256_broadcastss_ps)
TEST(VALUE, ONCE, (in->ordered_floats[0].ps, in->ordered_floats[1].ps), mm_comieq_ss, mm_comilt_ss, mm_comile_ss,
     mm_comigt_ss, mm_comige_ss, mm_comineq_ss, mm_ucomieq_ss, mm_ucomilt_ss, mm_ucomile_ss, mm_ucomigt_ss,
     mm_ucomige_ss, mm_ucomineq_ss)
TEST(VALUE, ONCE, (PS(0), INT(0)), mm_cvtsi32_ss, mm_cvt_si2ss)
TEST(VALUE, ONCE, (PS(0), LONG(0)), mm_cvtsi64_ss)
TEST(VALUE, ONCE, (PS(0), M64(0)), mm_cvtpi32_ps, mm_cvt_pi2ps)
TEST(VALUE, BYTES, (PS(0), PS(1)), mm_shuffle_ps, mm_dp_ps, mm_insert_ps)
TEST(VALUE, ONCE, (PS(0), AT(__m64, 0)), mm_loadh_pi, mm_loadl_pi)
TEST(STORE, ONCE, (AT(__m64, 0), PS(0)), mm_storeh_pi, mm_storel_pi)
TEST(VALUE, ONCE, (FLOAT(0)), mm_set_ss, mm_set1_ps, mm_set_ps1, mm256_set1_ps)
TEST(VALUE, ONCE, (AT(float, 0)), mm_load_ss, mm_load1_ps, mm_load_ps1, mm_load_ps, mm_loadu_ps, mm_loadr_ps,
     mm_broadcast_ss, mm256_broadcast_ss, mm256_load_ps, mm256_loadu_ps)
TEST(VALUE, ONCE, (FLOAT(0), FLOAT(1), FLOAT(2), FLOAT(3)), mm_set_ps, mm_setr_ps)
TEST(STORE, ONCE, (AT(float, 0), PS(0)), mm_store_ss, mm_store_ps, mm_storeu_ps, mm_store1_ps, mm_store_ps1,
     mm_storer_ps, mm_stream_ps)
TEST(VALUE, BELOW_4, (M64(0)), mm_extract_pi16)
TEST(VALUE, BELOW_4, (M64(0), INT(0)), mm_insert_pi16)
TEST(VALUE, BYTES, (M64(0)), mm_shuffle_pi16)
TEST(STORE, ONCE, (M64(0), M64(1), AT(char, 0)), mm_maskmove_si64)
TEST(STORE, ONCE, (AT(__m64, 0), M64(0)), mm_stream_pi)
TEST(VALUE, ONCE, (DOUBLE(0)), mm_set_sd, mm_set1_pd, mm_set_pd1, mm256_set1_pd)
TEST(VALUE, ONCE, (DOUBLE(0), DOUBLE(1)), mm_set_pd, mm_setr_pd)
TEST(VALUE, ONCE, (PD(0), PD(1)), mm_move_sd, mm_add_pd, mm_add_sd, mm_sub_pd, mm_sub_sd, mm_mul_pd, mm_mul_sd,
     mm_div_pd, mm_div_sd, mm_sqrt_sd, mm_min_pd, mm_min_sd, mm_max_pd, mm_max_sd, mm_and_pd, mm_andnot_pd, mm_or_pd,
     mm_xor_pd, mm_cmpeq_pd, mm_cmplt_pd, mm_cmple_pd, mm_cmpgt_pd, mm_cmpge_pd, mm_cmpneq_pd, mm_cmpnlt_pd,
     mm_cmpnle_pd, mm_cmpngt_pd, mm_cmpnge_pd, mm_cmpord_pd, mm_cmpunord_pd, mm_cmpeq_sd, mm_cmplt_sd, mm_cmple_sd,
     mm_cmpgt_sd, mm_cmpge_sd, mm_cmpneq_sd, mm_cmpnlt_sd, mm_cmpnle_sd, mm_cmpngt_sd, mm_cmpnge_sd, mm_cmpord_sd,
     mm_cmpunord_sd, mm_unpackhi_pd, mm_unpacklo_pd, mm_addsub_pd, mm_hadd_pd, mm_hsub_pd, mm_testz_pd, mm_testc_pd,
     mm_testnzc_pd)
TEST(VALUE, ONCE, (PD(0), PD(1)), mm256_set_m128d, mm256_setr_m128d)
TEST(VALUE, ONCE, (AT(double, 0)), mm_load_pd, mm_loadu_pd, mm_load1_pd, mm_load_sd, mm_load_pd1, mm_loadr_pd,
     mm_loaddup_pd, mm256_broadcast_sd, mm256_load_pd, mm256_loadu_pd)
TEST(STORE, ONCE, (AT(double, 0), PD(0)), mm_store_pd, mm_storeu_pd, mm_store_sd, mm_storel_pd, mm_storeh_pd,
     mm_store1_pd, mm_store_pd1, mm_storer_pd, mm_stream_pd)
TEST(VALUE, ONCE, (PD(0)), mm_cvtsd_f64, mm_sqrt_pd, mm_movedup_pd, mm_cvtpd_epi32, mm_cvttpd_epi32, mm_castpd_si128,
     mm_cvtpd_pi32, mm_cvttpd_pi32, mm_cvtpd_ps, mm_castpd_ps, mm_cvtsd_si32, mm_cvttsd_si32, mm_movemask_pd,
     mm_cvtsd_si64, mm_cvttsd_si64, mm256_zextpd128_pd256, mm256_broadcastsd_pd)
TEST(VALUE, ONCE, (SI(0)), mm_cvtsi128_si32, mm_movemask_epi8, mm_cvtsi128_si64, mm_movepi64_pi64, mm_move_epi64,
     mm_abs_epi8, mm_abs_epi16, mm_abs_epi32, mm_minpos_epu16, mm_cvtepi8_epi32, mm_cvtepi16_epi32, mm_cvtepi8_epi64,
     mm_cvtepi32_epi64, mm_cvtepi16_epi64, mm_cvtepi8_epi16, mm_cvtepu8_epi32, mm_cvtepu16_epi32, mm_cvtepu8_epi64,
     mm_cvtepu32_epi64, mm_cvtepu16_epi64, mm_cvtepu8_epi16, mm_broadcastb_epi8, mm_broadcastw_epi16,
     mm_broadcastd_epi32, mm_broadcastq_epi64, mm_cvtepi32_pd, mm_castsi128_pd, mm_cvtepi32_ps, mm_castsi128_ps,
     mm256_cvtepi32_pd, mm256_zextsi128_si256, mm256_cvtepi8_epi16, mm256_cvtepi8_epi32, mm256_cvtepi8_epi64,
     mm256_cvtepi16_epi32, mm256_cvtepi16_epi64, mm256_cvtepi32_epi64, mm256_cvtepu8_epi16, mm256_cvtepu8_epi32,
     mm256_cvtepu8_epi64, mm256_cvtepu16_epi32, mm256_cvtepu16_epi64, mm256_cvtepu32_epi64, mm256_broadcastsi128_si256,
     mm256_broadcastb_epi8, mm256_broadcastw_epi16, mm256_broadcastd_epi32, mm256_broadcastq_epi64)
TEST(VALUE, ONCE, (in->ordered_doubles[0].pd, in->ordered_doubles[1].pd), mm_comieq_sd, mm_comilt_sd, mm_comile_sd,
     mm_comigt_sd, mm_comige_sd, mm_comineq_sd, mm_ucomieq_sd, mm_ucomilt_sd, mm_ucomile_sd, mm_ucomigt_sd,
     mm_ucomige_sd, mm_ucomineq_sd)
TEST(VALUE, ONCE, (LONG(0), LONG(1)), mm_set_epi64x, mm_crc32_u64)
TEST(VALUE, ONCE, (INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6), INT(7), INT(8), INT(9), INT(10), INT(11),
     INT(12), INT(13), INT(14), INT(15)), mm_set_epi8, mm_setr_epi8, mm256_set_epi16, mm256_setr_epi16)
TEST(VALUE, ONCE, (AT(__m128i, 0)), mm_load_si128, mm_lddqu_si128, mm_stream_load_si128)
TEST(VALUE, ONCE, (AT(__m128i, 0)), mm_loadu_si128, mm_loadl_epi64)
TEST(VALUE, ONCE, (AT(void, 0)), mm_loadu_si64, mm_loadu_si32, mm_loadu_si16)
TEST(STORE, ONCE, (AT(__m128i, 0), SI(0)), mm_store_si128, mm_stream_si128)
TEST(STORE, ONCE, (AT(__m128i, 0), SI(0)), mm_storeu_si128, mm_storel_epi64)
TEST(STORE, ONCE, (AT(void, 0), SI(0)), mm_storeu_si64, mm_storeu_si32, mm_storeu_si16)
TEST(VALUE, ONCE, (PS(0), PD(0)), mm_cvtsd_ss)
TEST(VALUE, ONCE, (PD(0), INT(0)), mm_cvtsi32_sd)
TEST(VALUE, ONCE, (PD(0), LONG(0)), mm_cvtsi64_sd)
TEST(VALUE, ONCE, (PD(0), PS(0)), mm_cvtss_sd)
TEST(VALUE, BELOW_4, (PD(0), PD(1)), mm_shuffle_pd, mm_blend_pd)
TEST(VALUE, ROUNDINGS, (PD(0), PD(1)), mm_round_sd)
TEST(VALUE, BYTES, (PD(0), PD(1)), mm_dp_pd)
TEST(VALUE, PREDICATES, (PD(0), PD(1)), mm_cmp_pd, mm_cmp_sd)
TEST(VALUE, ONCE, (PD(0), AT(double, 0)), mm_loadh_pd, mm_loadl_pd)
TEST(VALUE, ONCE, (SI(0), SI(1)), mm_packs_epi16, mm_packs_epi32, mm_packus_epi16, mm_unpackhi_epi8, mm_unpackhi_epi16,
     mm_unpackhi_epi32, mm_unpackhi_epi64, mm_unpacklo_epi8, mm_unpacklo_epi16, mm_unpacklo_epi32, mm_unpacklo_epi64,
     mm_add_epi8, mm_add_epi16, mm_add_epi32, mm_add_epi64, mm_adds_epi8, mm_adds_epi16, mm_adds_epu8, mm_adds_epu16,
     mm_sub_epi8, mm_sub_epi16, mm_sub_epi32, mm_sub_epi64, mm_subs_epi8, mm_subs_epi16, mm_subs_epu8, mm_subs_epu16,
     mm_madd_epi16, mm_mulhi_epi16, mm_mullo_epi16, mm_mul_epu32, mm_sll_epi16, mm_sll_epi32, mm_sll_epi64,
     mm_sra_epi16, mm_sra_epi32, mm_srl_epi16, mm_srl_epi32, mm_srl_epi64, mm_and_si128, mm_andnot_si128, mm_or_si128,
     mm_xor_si128, mm_cmpeq_epi8, mm_cmpeq_epi16, mm_cmpeq_epi32, mm_cmplt_epi8, mm_cmplt_epi16, mm_cmplt_epi32,
     mm_cmpgt_epi8)
TEST(VALUE, ONCE, (SI(0), SI(1)), mm_cmpgt_epi16, mm_cmpgt_epi32, mm_max_epi16, mm_max_epu8, mm_min_epi16, mm_min_epu8,
     mm_mulhi_epu16, mm_avg_epu8, mm_avg_epu16, mm_sad_epu8, mm_hadd_epi16, mm_hadd_epi32, mm_hadds_epi16,
     mm_hsub_epi16, mm_hsub_epi32, mm_hsubs_epi16, mm_maddubs_epi16, mm_mulhrs_epi16, mm_shuffle_epi8, mm_sign_epi8,
     mm_sign_epi16, mm_sign_epi32, mm_cmpeq_epi64, mm_min_epi8, mm_max_epi8, mm_min_epu16, mm_max_epu16, mm_min_epi32,
     mm_max_epi32, mm_min_epu32, mm_max_epu32, mm_mullo_epi32, mm_mul_epi32, mm_packus_epi32, mm_cmpgt_epi64,
     mm_sllv_epi32, mm_sllv_epi64, mm_srav_epi32, mm_srlv_epi32, mm_srlv_epi64, mm_testz_si128, mm_testc_si128,
     mm_testnzc_si128, mm256_set_m128i, mm256_setr_m128i)
TEST(VALUE, ONCE, (SI(0), in->count), mm_slli_epi16, mm_slli_epi32, mm_slli_epi64, mm_srai_epi16, mm_srai_epi32,
     mm_srli_epi16, mm_srli_epi32, mm_srli_epi64)
TEST(VALUE, BYTES, (SI(0)), mm_bsrli_si128, mm_bslli_si128, mm_srli_si128, mm_slli_si128, mm_shufflehi_epi16,
     mm_shufflelo_epi16, mm_shuffle_epi32)
TEST(VALUE, BELOW_8, (SI(0)), mm_extract_epi16)
TEST(VALUE, BELOW_8, (SI(0), INT(0)), mm_insert_epi16)
TEST(STORE, ONCE, (SI(0), SI(1), AT(char, 0)), mm_maskmoveu_si128)
TEST(STORE, ONCE, (AT(int, 0), INT(0)), mm_stream_si32)
TEST(STORE, ONCE, (AT(long long, 0), LONG(0)), mm_stream_si64)
TEST(VALUE, BYTES, (SI(0), SI(1)), mm_alignr_epi8, mm_blend_epi16, mm_mpsadbw_epu8)
TEST(VALUE, STRING_MODES, (in->strings[0].si, in->strings[1].si), mm_cmpistrm, mm_cmpistri, mm_cmpistra, mm_cmpistrc,
     mm_cmpistro, mm_cmpistrs, mm_cmpistrz)
TEST(VALUE, BELOW_16, (SI(0), SI(1)), mm_blend_epi32)
TEST(VALUE, BYTES, (M64(0), M64(1)), mm_alignr_pi8)
TEST(VALUE, ROUNDINGS, (PD(0)), mm_round_pd)
TEST(VALUE, BELOW_4, (PD(0)), mm_permute_pd)
TEST(VALUE, ROUNDINGS, (PS(0)), mm_round_ps)
TEST(VALUE, BYTES, (PS(0)), mm_permute_ps)
TEST(VALUE, ROUNDINGS, (PS(0), PS(1)), mm_round_ss)
TEST(VALUE, BELOW_16, (PS(0), PS(1)), mm_blend_ps)
TEST(VALUE, PREDICATES, (PS(0), PS(1)), mm_cmp_ps, mm_cmp_ss)
TEST(VALUE, ONCE, (SI(0), SI(1), SI(2)), mm_blendv_epi8)
TEST(VALUE, ONCE, (PS(0), PS(1), PS(2)), mm_blendv_ps, mm_fmadd_ps, mm_fmadd_ss, mm_fmsub_ps, mm_fmsub_ss, mm_fnmadd_ps,
     mm_fnmadd_ss, mm_fnmsub_ps, mm_fnmsub_ss, mm_fmaddsub_ps, mm_fmsubadd_ps)
TEST(VALUE, ONCE, (PD(0), PD(1), PD(2)), mm_blendv_pd, mm_fmadd_pd, mm_fmadd_sd, mm_fmsub_pd, mm_fmsub_sd, mm_fnmadd_pd,
     mm_fnmadd_sd, mm_fnmsub_pd, mm_fnmsub_sd, mm_fmaddsub_pd, mm_fmsubadd_pd)
TEST(VALUE, BELOW_4, (PS(0)), mm_extract_ps)
TEST(VALUE, BELOW_16, (SI(0), INT(0)), mm_insert_epi8)
TEST(VALUE, BELOW_4, (SI(0), INT(0)), mm_insert_epi32)
TEST(VALUE, BELOW_2, (SI(0), LONG(0)), mm_insert_epi64)
TEST(VALUE, BELOW_16, (SI(0)), mm_extract_epi8)
TEST(VALUE, BELOW_4, (SI(0)), mm_extract_epi32)
TEST(VALUE, BELOW_2, (SI(0)), mm_extract_epi64)
TEST(VALUE, STRING_MODES, (in->strings[0].si, in->lengths[0], in->strings[1].si, in->lengths[1]), mm_cmpestrm,
     mm_cmpestri, mm_cmpestra, mm_cmpestrc, mm_cmpestro, mm_cmpestrs, mm_cmpestrz)
TEST(VALUE, ONCE, (PD256(0), PD256(1)), mm256_add_pd, mm256_addsub_pd, mm256_and_pd, mm256_andnot_pd, mm256_div_pd,
     mm256_hadd_pd, mm256_hsub_pd, mm256_max_pd, mm256_min_pd, mm256_mul_pd, mm256_or_pd, mm256_sub_pd, mm256_xor_pd,
     mm256_unpackhi_pd, mm256_unpacklo_pd, mm256_testz_pd, mm256_testc_pd, mm256_testnzc_pd)
TEST(VALUE, ONCE, (PS256(0), PS256(1)), mm256_add_ps, mm256_addsub_ps, mm256_and_ps, mm256_andnot_ps, mm256_div_ps,
     mm256_hadd_ps, mm256_hsub_ps, mm256_max_ps, mm256_min_ps, mm256_mul_ps, mm256_or_ps, mm256_sub_ps, mm256_xor_ps,
     mm256_unpackhi_ps, mm256_unpacklo_ps, mm256_testz_ps, mm256_testc_ps, mm256_testnzc_ps)
TEST(VALUE, BELOW_16, (PD256(0), PD256(1)), mm256_blend_pd, mm256_shuffle_pd)
TEST(VALUE, PREDICATES, (PD256(0), PD256(1)), mm256_cmp_pd)
TEST(VALUE, BYTES, (PD256(0), PD256(1)), mm256_permute2f128_pd)
TEST(VALUE, BYTES, (PS256(0), PS256(1)), mm256_blend_ps, mm256_dp_ps, mm256_shuffle_ps, mm256_permute2f128_ps)
TEST(VALUE, PREDICATES, (PS256(0), PS256(1)), mm256_cmp_ps)
TEST(VALUE, ONCE, (PD256(0), PD256(1), PD256(2)), mm256_blendv_pd, mm256_fmadd_pd, mm256_fmsub_pd, mm256_fnmadd_pd,
     mm256_fnmsub_pd, mm256_fmaddsub_pd, mm256_fmsubadd_pd)
TEST(VALUE, ONCE, (PS256(0), PS256(1), PS256(2)), mm256_blendv_ps, mm256_fmadd_ps, mm256_fmsub_ps, mm256_fnmadd_ps,
     mm256_fnmsub_ps, mm256_fmaddsub_ps, mm256_fmsubadd_ps)
TEST(VALUE, ONCE, (SI256(0)), mm256_cvtsi256_si32, mm256_movemask_epi8, mm256_cvtepi32_ps, mm256_castsi256_ps,
     mm256_castsi256_pd, mm256_castsi256_si128, mm256_abs_epi8, mm256_abs_epi16, mm256_abs_epi32)
TEST(VALUE, ONCE, (PD256(0)), mm256_cvtpd_ps, mm256_cvttpd_epi32, mm256_cvtpd_epi32, mm256_cvtsd_f64, mm256_movedup_pd,
     mm256_sqrt_pd, mm256_movemask_pd, mm256_castpd_ps, mm256_castpd_si256, mm256_castpd256_pd128)
TEST(VALUE, ONCE, (PS256(0)), mm256_cvtps_epi32, mm256_cvttps_epi32, mm256_castps_si256, mm256_cvtss_f32,
     mm256_movehdup_ps, mm256_moveldup_ps, mm256_sqrt_ps, mm256_movemask_ps, mm256_castps_pd, mm256_castps256_ps128)
TEST(VALUE, BELOW_2, (PD256(0)), mm256_extractf128_pd)
TEST(VALUE, BELOW_2, (PS256(0)), mm256_extractf128_ps)
TEST(VALUE, BELOW_2, (SI256(0)), mm256_extractf128_si256, mm256_extracti128_si256)
TEST(VALUE, BELOW_8, (SI256(0)), mm256_extract_epi32)
TEST(VALUE, BELOW_16, (SI256(0)), mm256_extract_epi16)
TEST(VALUE, BELOW_32, (SI256(0)), mm256_extract_epi8)
TEST(VALUE, BELOW_4, (SI256(0)), mm256_extract_epi64)
TEST(VALUE, ONCE, (PD(0), SI(0)), mm_permutevar_pd)
TEST(VALUE, ONCE, (PD256(0), SI256(0)), mm256_permutevar_pd)
TEST(VALUE, ONCE, (PS(0), SI(0)), mm_permutevar_ps)
TEST(VALUE, ONCE, (PS256(0), SI256(0)), mm256_permutevar_ps, mm256_permutevar8x32_ps)
TEST(VALUE, BELOW_16, (PD256(0)), mm256_permute_pd)
TEST(VALUE, ROUNDINGS, (PD256(0)), mm256_round_pd)
TEST(VALUE, BYTES, (PD256(0)), mm256_permute4x64_pd)
TEST(VALUE, BYTES, (PS256(0)), mm256_permute_ps)
TEST(VALUE, ROUNDINGS, (PS256(0)), mm256_round_ps)
TEST(VALUE, BYTES, (SI256(0), SI256(1)), mm256_permute2f128_si256, mm256_mpsadbw_epu8, mm256_alignr_epi8,
     mm256_blend_epi16, mm256_blend_epi32, mm256_permute2x128_si256)
TEST(VALUE, ONCE, (AT(__m128d, 0)), mm256_broadcast_pd)
TEST(VALUE, ONCE, (AT(__m128, 0)), mm256_broadcast_ps)
TEST(VALUE, BELOW_2, (PD256(0), PD(1)), mm256_insertf128_pd)
TEST(VALUE, BELOW_2, (PS256(0), PS(1)), mm256_insertf128_ps)
TEST(VALUE, BELOW_2, (SI256(0), SI(1)), mm256_insertf128_si256, mm256_inserti128_si256)
TEST(VALUE, BELOW_8, (SI256(0), INT(0)), mm256_insert_epi32)
TEST(VALUE, BELOW_16, (SI256(0), INT(0)), mm256_insert_epi16)
TEST(VALUE, BELOW_32, (SI256(0), INT(0)), mm256_insert_epi8)
TEST(VALUE, BELOW_4, (SI256(0), LONG(0)), mm256_insert_epi64)
TEST(STORE, ONCE, (AT(double, 0), PD256(0)), mm256_store_pd, mm256_storeu_pd, mm256_stream_pd)
TEST(STORE, ONCE, (AT(float, 0), PS256(0)), mm256_store_ps, mm256_storeu_ps, mm256_stream_ps)
TEST(VALUE, ONCE, (AT(__m256i, 0)), mm256_load_si256, mm256_lddqu_si256, mm256_stream_load_si256)
TEST(STORE, ONCE, (AT(__m256i, 0), SI256(0)), mm256_store_si256, mm256_stream_si256)
TEST(VALUE, ONCE, (AT(__m256i, 0)), mm256_loadu_si256)
TEST(STORE, ONCE, (AT(__m256i, 0), SI256(0)), mm256_storeu_si256)
TEST(VALUE, ONCE, (AT(double, 0), SI(0)), mm_maskload_pd)
TEST(STORE, ONCE, (AT(double, 0), SI(0), PD(0)), mm_maskstore_pd)
TEST(VALUE, ONCE, (AT(double, 0), SI256(0)), mm256_maskload_pd)
TEST(STORE, ONCE, (AT(double, 0), SI256(0), PD256(0)), mm256_maskstore_pd)
TEST(VALUE, ONCE, (AT(float, 0), SI(0)), mm_maskload_ps)
TEST(STORE, ONCE, (AT(float, 0), SI(0), PS(0)), mm_maskstore_ps)
TEST(VALUE, ONCE, (AT(float, 0), SI256(0)), mm256_maskload_ps)
TEST(STORE, ONCE, (AT(float, 0), SI256(0), PS256(0)), mm256_maskstore_ps)
TEST(VALUE, ONCE, (SI256(0), SI256(1)), mm256_testz_si256, mm256_testc_si256, mm256_testnzc_si256, mm256_packs_epi32,
     mm256_packs_epi16, mm256_packus_epi32, mm256_packus_epi16, mm256_add_epi8, mm256_add_epi16, mm256_add_epi32,
     mm256_add_epi64, mm256_adds_epi8, mm256_adds_epi16, mm256_adds_epu8, mm256_adds_epu16, mm256_and_si256,
     mm256_andnot_si256, mm256_avg_epu8, mm256_avg_epu16, mm256_cmpeq_epi8, mm256_cmpeq_epi16, mm256_cmpeq_epi32,
     mm256_cmpeq_epi64, mm256_cmpgt_epi8, mm256_cmpgt_epi16, mm256_cmpgt_epi32, mm256_cmpgt_epi64, mm256_hadd_epi16,
     mm256_hadd_epi32, mm256_hadds_epi16, mm256_hsub_epi16, mm256_hsub_epi32, mm256_hsubs_epi16, mm256_maddubs_epi16,
     mm256_madd_epi16, mm256_max_epi8, mm256_max_epi16, mm256_max_epi32, mm256_max_epu8, mm256_max_epu16,
     mm256_max_epu32, mm256_min_epi8, mm256_min_epi16, mm256_min_epi32, mm256_min_epu8, mm256_min_epu16,
     mm256_min_epu32, mm256_mul_epi32, mm256_mulhrs_epi16, mm256_mulhi_epu16)
TEST(VALUE, ONCE, (SI256(0), SI256(1)), mm256_mulhi_epi16, mm256_mullo_epi16, mm256_mullo_epi32, mm256_mul_epu32,
     mm256_or_si256, mm256_sad_epu8, mm256_shuffle_epi8, mm256_sign_epi8, mm256_sign_epi16, mm256_sign_epi32,
     mm256_sub_epi8, mm256_sub_epi16, mm256_sub_epi32, mm256_sub_epi64, mm256_subs_epi8, mm256_subs_epi16,
     mm256_subs_epu8, mm256_subs_epu16, mm256_unpackhi_epi8, mm256_unpackhi_epi16, mm256_unpackhi_epi32,
     mm256_unpackhi_epi64, mm256_unpacklo_epi8, mm256_unpacklo_epi16, mm256_unpacklo_epi32, mm256_unpacklo_epi64,
     mm256_xor_si256, mm256_permutevar8x32_epi32, mm256_sllv_epi32, mm256_sllv_epi64, mm256_srav_epi32,
     mm256_srlv_epi32, mm256_srlv_epi64)
TEST(VALUE, ONCE, (DOUBLE(0), DOUBLE(1), DOUBLE(2), DOUBLE(3)), mm256_set_pd, mm256_setr_pd)
TEST(VALUE, ONCE, (FLOAT(0), FLOAT(1), FLOAT(2), FLOAT(3), FLOAT(4), FLOAT(5), FLOAT(6), FLOAT(7)), mm256_set_ps,
     mm256_setr_ps)
TEST(VALUE, ONCE, (INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), INT(6), INT(7), INT(8), INT(9), INT(10), INT(11),
     INT(12), INT(13), INT(14), INT(15), INT(16), INT(17), INT(18), INT(19), INT(20), INT(21), INT(22), INT(23),
     INT(24), INT(25), INT(26), INT(27), INT(28), INT(29), INT(30), INT(31)), mm256_set_epi8, mm256_setr_epi8)
TEST(VALUE, ONCE, (LONG(0), LONG(1), LONG(2), LONG(3)), mm256_set_epi64x, mm256_setr_epi64x)
TEST(VALUE, ONCE, (AT(float, 0), AT(float, 1)), mm256_loadu2_m128)
TEST(STORE, ONCE, (AT(float, 0), AT(float, 1), PS256(0)), mm256_storeu2_m128)
TEST(VALUE, ONCE, (AT(double, 0), AT(double, 1)), mm256_loadu2_m128d)
TEST(STORE, ONCE, (AT(double, 0), AT(double, 1), PD256(0)), mm256_storeu2_m128d)
TEST(VALUE, ONCE, (AT(__m128i, 0), AT(__m128i, 1)), mm256_loadu2_m128i)
TEST(STORE, ONCE, (AT(__m128i, 0), AT(__m128i, 1), SI256(0)), mm256_storeu2_m128i)
TEST(VALUE, ONCE, (SI256(0), SI256(1), SI256(2)), mm256_blendv_epi8)
TEST(VALUE, BYTES, (SI256(0)), mm256_shuffle_epi32, mm256_shufflehi_epi16, mm256_shufflelo_epi16, mm256_bslli_epi128,
     mm256_slli_si256, mm256_bsrli_epi128, mm256_srli_si256, mm256_permute4x64_epi64)
TEST(VALUE, ONCE, (SI256(0), in->count), mm256_slli_epi16, mm256_slli_epi32, mm256_slli_epi64, mm256_srai_epi16,
     mm256_srai_epi32, mm256_srli_epi16, mm256_srli_epi32, mm256_srli_epi64)
TEST(VALUE, ONCE, (SI256(0), SI(1)), mm256_sll_epi16, mm256_sll_epi32, mm256_sll_epi64, mm256_sra_epi16,
     mm256_sra_epi32, mm256_srl_epi16, mm256_srl_epi32, mm256_srl_epi64)
TEST(VALUE, ONCE, (AT(int, 0), SI256(0)), mm256_maskload_epi32)
TEST(VALUE, ONCE, (AT(long long, 0), SI256(0)), mm256_maskload_epi64)
TEST(VALUE, ONCE, (AT(int, 0), SI(0)), mm_maskload_epi32)
TEST(VALUE, ONCE, (AT(long long, 0), SI(0)), mm_maskload_epi64)
TEST(STORE, ONCE, (AT(int, 0), SI256(0), SI256(1)), mm256_maskstore_epi32)
TEST(STORE, ONCE, (AT(long long, 0), SI256(0), SI256(1)), mm256_maskstore_epi64)
TEST(STORE, ONCE, (AT(int, 0), SI(0), SI(1)), mm_maskstore_epi32)
TEST(STORE, ONCE, (AT(long long, 0), SI(0), SI(1)), mm_maskstore_epi64)
TEST(VALUE, SCALES, (AT(double, 0), in->indices32.si), mm_i32gather_pd, mm256_i32gather_pd)
TEST(VALUE, SCALES, (AT(double, 0), in->indices64.si), mm_i64gather_pd)
TEST(VALUE, SCALES, (PD(0), AT(double, 0), in->indices32.si, PD(1)), mm_mask_i32gather_pd)
TEST(VALUE, SCALES, (PD(0), AT(double, 0), in->indices64.si, PD(1)), mm_mask_i64gather_pd)
TEST(VALUE, SCALES, (PD256(0), AT(double, 0), in->indices32.si, PD256(1)), mm256_mask_i32gather_pd)
TEST(VALUE, SCALES, (AT(double, 0), in->indices64.si256), mm256_i64gather_pd)
TEST(VALUE, SCALES, (PD256(0), AT(double, 0), in->indices64.si256, PD256(1)), mm256_mask_i64gather_pd)
TEST(VALUE, SCALES, (AT(float, 0), in->indices32.si), mm_i32gather_ps)
TEST(VALUE, SCALES, (AT(float, 0), in->indices64.si), mm_i64gather_ps)
TEST(VALUE, SCALES, (PS(0), AT(float, 0), in->indices32.si, PS(1)), mm_mask_i32gather_ps)
TEST(VALUE, SCALES, (PS(0), AT(float, 0), in->indices64.si, PS(1)), mm_mask_i64gather_ps)
TEST(VALUE, SCALES, (AT(float, 0), in->indices32.si256), mm256_i32gather_ps)
TEST(VALUE, SCALES, (PS256(0), AT(float, 0), in->indices32.si256, PS256(1)), mm256_mask_i32gather_ps)
TEST(VALUE, SCALES, (AT(float, 0), in->indices64.si256), mm256_i64gather_ps)
TEST(VALUE, SCALES, (PS(0), AT(float, 0), in->indices64.si256, PS(1)), mm256_mask_i64gather_ps)
TEST(VALUE, SCALES, (AT(long long, 0), in->indices32.si), mm_i32gather_epi64, mm256_i32gather_epi64)
TEST(VALUE, SCALES, (AT(long long, 0), in->indices64.si), mm_i64gather_epi64)
TEST(VALUE, SCALES, (SI(0), AT(long long, 0), in->indices32.si, SI(1)), mm_mask_i32gather_epi64)
TEST(VALUE, SCALES, (SI(0), AT(long long, 0), in->indices64.si, SI(1)), mm_mask_i64gather_epi64)
TEST(VALUE, SCALES, (SI256(0), AT(long long, 0), in->indices32.si, SI256(1)), mm256_mask_i32gather_epi64)
TEST(VALUE, SCALES, (AT(long long, 0), in->indices64.si256), mm256_i64gather_epi64)
TEST(VALUE, SCALES, (SI256(0), AT(long long, 0), in->indices64.si256, SI256(1)), mm256_mask_i64gather_epi64)
TEST(VALUE, SCALES, (AT(int, 0), in->indices32.si), mm_i32gather_epi32)
TEST(VALUE, SCALES, (AT(int, 0), in->indices64.si), mm_i64gather_epi32)
TEST(VALUE, SCALES, (SI(0), AT(int, 0), in->indices32.si, SI(1)), mm_mask_i32gather_epi32)
TEST(VALUE, SCALES, (SI(0), AT(int, 0), in->indices64.si, SI(1)), mm_mask_i64gather_epi32)
TEST(VALUE, SCALES, (AT(int, 0), in->indices32.si256), mm256_i32gather_epi32)
TEST(VALUE, SCALES, (SI256(0), AT(int, 0), in->indices32.si256, SI256(1)), mm256_mask_i32gather_epi32)
TEST(VALUE, SCALES, (AT(int, 0), in->indices64.si256), mm256_i64gather_epi32)
TEST(VALUE, SCALES, (SI(0), AT(int, 0), in->indices64.si256, SI(1)), mm256_mask_i64gather_epi32)

int main(void) { return 0; }
