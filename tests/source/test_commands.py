"""CMake's commands, each checked against the real CMake."""

import pytest

SHOW = 'string(REPLACE ";" "+" shown "${v}")\nadd_test(NAME "v=${shown}" COMMAND x)\n'
FILES = {
    "a.cc": "",
    "b.cpp": "",
    "sub/c.cc": "",
    "VERSION": "1.2\n",
    "mod/external/zlib.cmake": "set(v z)",
    "mod/Mine.cmake": "include_guard()\nlist(APPEND v m)",
}
SNIPPETS = [
    'set(v a "b;c" [[d]] -DX="e")\nstring(REPLACE "\\"" "" v "${v}")',
    "set(n v)\nset(${n} a)\nset(v ${${n}}${unset}b)",
    'set(v cached CACHE STRING "")\nset(v normal)\nunset(v)',
    'set(v OFF)\noption(v "" ON)',
    'cmake_policy(SET CMP0077 OLD)\nset(v OFF)\noption(v "" ON)',
    'include(CMakeDependentOption)\ncmake_dependent_option(v "" ON "UNIX OR WIN32;NOT NO" OFF)',
    "include(CTest)\nset(v ${BUILD_TESTING} ${PROJECT_NAME})",
    "foreach(i RANGE 1 7 3)\nlist(APPEND v ${i})\nendforeach()\nforeach(i RANGE 1)\nlist(APPEND v ${i})\nendforeach()",
    "set(a 1 2)\nset(b x y)\nforeach(p q IN ZIP_LISTS a b)\nlist(APPEND v ${p}${q})\nendforeach()",
    'set(v 0)\nwhile(v LESS 5)\nmath(EXPR v "(${v} + 1) * 2 - 7 / 4")\nendwhile()',
    "set(v c a b a)\nlist(REMOVE_DUPLICATES v)\nlist(SORT v)\nlist(REVERSE v)\nlist(INSERT v 1 z)\nlist(POP_BACK v)",
    "set(l a b c)\nlist(GET l -1 x)\nlist(FIND l b y)\nlist(JOIN l - z)\nlist(SUBLIST l 1 1 w)\n"
    "set(v ${x}${y}${z}${w})",
    'set(v a.cc b.cc)\nlist(TRANSFORM v REPLACE "(.)\\\\.cc" "\\\\1_t")\n'
    "list(TRANSFORM v PREPEND p)\nlist(REMOVE_AT v 0)",
    'string(REGEX MATCH "([a-z]+)_([0-9])" v "X ab_1")\nstring(APPEND v ${CMAKE_MATCH_2})',
    'if("ab12" MATCHES "b([0-9]+)")\nset(v ${CMAKE_MATCH_1})\nendif()',
    "string(SUBSTRING abcdef 1 3 a)\nstring(FIND abab b b REVERSE)\nstring(JOIN _ v ${a} ${b})",
    "get_filename_component(a d/e.test.cc NAME_WE)\nget_filename_component(b d/e.test.cc NAME_WLE)\nset(v ${a} ${b})",
    "set(p d/e.cc)\ncmake_path(GET p STEM a)\ncmake_path(GET p PARENT_PATH b)\nset(v ${a} ${b})",
    "file(GLOB_RECURSE v RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc *.cpp)",
    "file(STRINGS VERSION v)\naux_source_directory(sub v)",
    "if(EXISTS ${PROJECT_SOURCE_DIR}/a.cc AND NOT IS_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/a.cc)\nset(v y)\nendif()",
    "list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/mod)\ninclude(Mine)\ninclude(Mine)\ninclude(gone OPTIONAL)",
    'function(f a)\ncmake_parse_arguments(p "O;N" "S" "M" ${ARGN})\n'
    "set(v ${a} ${ARGC} ${p_O} ${p_N} ${p_S} ${p_M} ${p_UNPARSED_ARGUMENTS} PARENT_SCOPE)\nendfunction()\n"
    "F(1 M x y O S s extra)",
    'function(f)\ncmake_parse_arguments(PARSE_ARGV 1 p "" "" "M")\nset(v ${p_M} PARENT_SCOPE)\nendfunction()\nf(M M 2)',
    "macro(m a)\nif(a)\nset(v variable)\nelse()\nset(v text_${a})\nendif()\nendmacro()\nm(1)",
    'function(f n)\nif(n GREATER 0)\nmath(EXPR m "${n} - 1")\nf(${m})\nendif()\n'
    "set(v ${v} ${n} PARENT_SCOPE)\nendfunction()\nf(3)",
    "block(PROPAGATE v)\nset(v a)\nset(w b)\nendblock()\nlist(APPEND v ${w})",
    "function(f)\nset(v r)\nreturn(PROPAGATE v)\nendfunction()\ncmake_language(CALL f)",
    "add_library(l INTERFACE)\nif(TARGET l AND NOT TARGET m AND COMMAND set AND NOT COMMAND nope)\nset(v y)\nendif()",
    "add_library(l INTERFACE)\nset_target_properties(l PROPERTIES MINE a)\nget_target_property(v l MINE)",
    "#[[ set(v no)\n]]\nSET (v a # why )\n b)",
    "set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/mod)\ninclude(external/zlib)",
    "include(GoogleTest OPTIONAL RESULT_VARIABLE found)\nif(found)\nset(v y)\nendif()",
    "function(f)\nset(v ${ARGV25} PARENT_SCOPE)\nendfunction()\nf(" + " ".join(map(str, range(30))) + ")",
    'string(REGEX MATCHALL "PART_[0-9]+|ALL(;[0-9]+)+" v "a rather long text with PART_1 and ALL;2;3 in it")',
    'file(STRINGS mod/Mine.cmake a REGEX "^inc")\nfile(READ VERSION b OFFSET 2)\nstring(STRIP "${b}" b)\n'
    "string(MAKE_C_IDENTIFIER ${a}${b} v)",
    'set(a "")\nset(b 1 2)\nset(l "${a};${b};x${b}")\nstring(APPEND l ";y")\nlist(LENGTH l v)\nlist(APPEND v ${l})',
    'cmake_language(EVAL CODE "set(v e)")\ncmake_language(DEFER CALL add_test NAME later_${w} COMMAND x)\nset(w 1)',
    # A function's variables are followed only if something reads them, which it can do in many ways.
    "function(g)\nset(v ${inner} PARENT_SCOPE)\nendfunction()\nfunction(f)\nset(inner i)\ng()\n"
    "set(v ${v} PARENT_SCOPE)\nendfunction()\nf()",
    "function(f k n)\nset(cpu_list c)\nset(own o)\nset(v ${${k}_list} ${${n}} PARENT_SCOPE)\nendfunction()\nf(cpu own)",
    "function(f k)\nset(cpu_list c d)\nset(name ${k}_list)\nlist(GET ${name} 1 x)\nset(v ${x} PARENT_SCOPE)\n"
    "endfunction()\nf(cpu)",
    "function(f)\nforeach(i 1 2 3)\nset(v ${before} PARENT_SCOPE)\nif(i EQUAL 2)\nbreak()\nendif()\nset(before ${i})\n"
    "endforeach()\nendfunction()\nf()",
    "function(g out)\nset(${out} g PARENT_SCOPE)\nendfunction()\n"
    "macro(m)\nset(y m)\nendmacro()\nfunction(f)\ng(x)\nm()\n"
    'if(a1 MATCHES "([0-9])")\nendif()\nset(v ${x} ${y} ${CMAKE_MATCH_1} PARENT_SCOPE)\nendfunction()\nf()',
    "function(add_test)\n_add_test(${ARGV})\n_add_test(NAME wrapped COMMAND x)\nendfunction()",
]


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_computes_what_cmake_computes(project, snippet):
    project.lists(f"{snippet}\n{SHOW}", **FILES)
    assert project.present() == project.registered_by_cmake()
    assert project.listing().warnings == []
